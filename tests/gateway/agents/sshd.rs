//! A real OpenSSH server on loopback, with keys and a home folder of the test's own.

use std::process::{Child, Command};

use crate::support::{Gateway, until};

pub struct Sshd(Child);

impl Sshd {
    /// Has the gateway's agent work in `workspace`, through this server.
    pub async fn in_front_of(gateway: &Gateway, workspace: &str) -> Self {
        let path = |name| gateway.path(name).display().to_string();
        for key in ["host_key", "user_key"] {
            assert!(
                Command::new("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", &path(key)])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        assert!(Command::new("git").args(["init", "-q", &path(workspace)]).status().unwrap().success());
        let port = crate::support::free_port();
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {}\nAuthorizedKeysFile {}\nPidFile none\nStrictModes no\nUsePAM yes\nPermitUserRC no\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={} PATH={}\n",
            path("host_key"),
            path("user_key.pub"),
            path("home"),
            super::search_path(),
        );
        gateway.write("sshd_config", &settings);
        let server = Command::new("/usr/sbin/sshd")
            .args(["-D", "-f", &path("sshd_config"), "-E", &path("sshd.log")])
            .env_clear()
            .spawn()
            .unwrap();
        until("sshd listens", || gateway.read("sshd.log").contains("Server listening")).await;
        gateway.write("known_hosts", &format!("[127.0.0.1]:{port} {}", gateway.read("host_key.pub")));
        let (key, hosts) = (path("user_key"), path("known_hosts"));
        let launcher = format!(
            "['ssh', '-F', 'none', '-p', '{port}', '-i', '{key}', '-oUserKnownHostsFile={hosts}', '-oBatchMode=yes', '127.0.0.1']"
        );
        let far = format!("workspace = \"{}\"\nlauncher = {launcher}", path(workspace));
        gateway.write("config.toml", &gateway.read("config.toml").replace("workspace = 'work'", &far));
        Self(server)
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
