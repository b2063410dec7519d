//! The URL, TLS, and what an admin is told when they are wrong.

use super::on_database;
use crate::support::postgres::{PASSWORD, Server};
use crate::support::{ADMIN, Gateway, Setup, has_all};

#[tokio::test]
async fn a_url_that_cannot_work_is_named_and_not_quoted() {
    for (url, problem) in [
        ("mysql://me:hunter2@host/db", "should be a URL"),
        ("postgres://me:hunter2@host/db?sslmode=always", "unknown sslmode"),
        ("postgres://me:hunter2@host:port/db", "cannot be read"),
        ("postgres://me:a@hunter2@host/db", "write @ as %40"),
        ("postgres://me:hunter2@/db", "names no host"),
    ] {
        let said = on_database(url, Setup::default()).await.fails(&["check"], problem).await;
        assert!(said.contains("`store.url`") && !said.contains("hunter2"), "{said}");
    }
    let gateway = on_database(" PostgreSQL://me:hunter2@one,two/db ", Setup::default()).await;
    has_all(&gateway.ok(&["check"]).await, &["the PostgreSQL database db at one, two"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn tls_is_verified_as_the_url_says_and_a_refused_login_stops_the_start() {
    let server = Server::start();
    let with = async |query: &str| on_database(&format!("{}?{query}", server.url()), Setup::default()).await;
    with("sslmode=require").await.fails(&["conversations"], "does not support TLS").await;
    server.sh("key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        for name in ca other; do openssl req -x509 $key -subj /CN=$name -keyout $name.key -out $name.pem; done
        openssl req -x509 $key -subj /CN=db -CA ca.pem -CAkey ca.key -keyout data/server.key -out data/server.crt \\
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
        echo 'ssl = on' >> data/postgresql.conf; sed -i 's/^host /hostssl /' data/pg_hba.conf");
    server.down();
    server.up();
    let signed_by = |file| format!("sslmode=verify-full&sslrootcert={}", server.path(file).display());
    for query in ["", "sslmode=require", &signed_by("ca.pem")] {
        with(query).await.ok(&["conversations"]).await;
    }
    for (query, problem) in [
        ("sslmode=disable", "no encryption"),
        ("sslmode=verify-full", "UnknownIssuer"),
        (&signed_by("other.pem"), "UnknownIssuer"),
        (&signed_by("missing.pem"), "cannot read the sslrootcert"),
    ] {
        with(query).await.fails(&["conversations"], problem).await;
    }
    let wrong = on_database(&server.url().replace(PASSWORD, "a-wrong-password"), Setup::default()).await;
    assert!(!wrong.fails(&["run"], "password authentication failed").await.contains("a-wrong-password"));
    server.sql("UPDATE threadline_leader SET format = 3");
    with("").await.fails(&["run"], "it has format 3").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn an_agent_does_not_get_the_url() {
    let server = Server::start();
    let mut gateway: Gateway = on_database(&server.url(), Setup::unruly()).await;
    gateway.run().await;
    assert!(!gateway.chat(ADMIN).ask("env", "env: ").await.text.contains("DATABASE_URL"));
    assert!(!gateway.read("log").contains(PASSWORD));
}
