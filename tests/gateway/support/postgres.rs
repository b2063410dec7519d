//! A PostgreSQL server of a test's own, from Debian's package. The store's unit tests use it too.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The server refuses to run as root.
const NOBODY: u32 = 65534;
pub const PASSWORD: &str = "the-databases-password";

pub struct Server {
    pub port: u16,
    folder: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { port, folder: tempfile::tempdir().unwrap() };
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(server.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        server.sh(&format!(
            "echo {PASSWORD} > password
            initdb --no-sync --locale=C --username=gateway --pwfile=password --auth-host=scram-sha-256 --auth-local=trust data
            printf '%s\\n' \"port = {port}\" \"listen_addresses = '127.0.0.1'\" \"unix_socket_directories = '$PWD'\" >> data/postgresql.conf"
        ));
        server.up();
        server
    }

    pub fn url(&self) -> String {
        format!("postgres://gateway:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `script` in the server's folder, as its user.
    pub fn sh(&self, script: &str) -> String {
        let versions = Path::new("/usr/lib/postgresql").read_dir().expect("tests/run-real installs PostgreSQL");
        let programs = versions.map(|version| version.unwrap().path().join("bin")).max().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.folder.path()).stdin(Stdio::null()).env_clear();
        shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).env("PGDATA", "data");
        if rustix::process::geteuid().is_root() {
            shell.uid(NOBODY).gid(NOBODY);
        }
        let output = shell.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() || std::thread::panicking(), "{script}: {said}");
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    pub fn sql(&self, query: &str) -> String {
        self.sh(&format!("psql -h \"$PWD\" -p {} -U gateway -At postgres <<'END'\n{query}\nEND", self.port))
    }

    pub fn up(&self) {
        self.sh("pg_ctl start --log=log");
    }

    /// As a crash would.
    pub fn down(&self) {
        self.sh("pg_ctl stop --mode=immediate");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.sh("pg_ctl stop --mode=immediate || true");
    }
}
