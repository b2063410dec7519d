mod both_engines;
mod disk_faults;
pub(super) mod locks;
pub(super) mod map;
#[path = "../../../tests/gateway/support/postgres.rs"]
#[expect(dead_code, reason = "the tests of the binary use the rest")]
mod postgres;
mod simulated_disk;
