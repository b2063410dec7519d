//! The entry to a fuzz target. Both crates' tests include this file.

/// Under `fuzz/run`, libFuzzer calls `check`. In any other test run, it gets each input in `fuzz/inputs/<name>`.
pub fn fuzz(name: &str, check: fn(&[u8])) {
    #[cfg(fuzzing)]
    bolero::check!().with_shrink_time(std::time::Duration::ZERO).for_each(check);

    let folders = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let folder = folders.map(|folder| folder.join("fuzz/inputs").join(name)).find(|folder| folder.is_dir());
    for file in folder.expect("it has inputs").read_dir().expect("they can be listed").flatten() {
        println!("{}", file.path().display());
        check(&std::fs::read(file.path()).expect("it can be read"));
    }
}
