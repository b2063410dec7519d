//! Kills and freezes of the leader, and crashes of the database, while messages keep coming.
//!
//! `STANDBY_ROUNDS=60` makes 25 kills, 25 freezes and 10 crashes under 1,020 messages.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{on_database, pair};
use crate::support::postgres::Server;
use crate::support::{Gateway, MEMBER, Setup, eventually, until};

const CHATS: i64 = 17;

async fn leader_first(gateways: &mut [Gateway; 2]) {
    let leader = eventually(async || match (gateways[0].probe("/readyz").await, gateways[1].probe("/readyz").await) {
        (Some(200), Some(503)) => Some(0),
        (Some(503), Some(200)) => Some(1),
        _ => None,
    });
    let leader = leader.await.expect("exactly one gateway leads");
    gateways.swap(0, leader);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: run tests/run-real"]
async fn every_message_is_answered_and_no_turn_runs_twice() {
    let rounds = std::env::var("STANDBY_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    let (server, mut random) = (Server::start(), fastrand::Rng::with_seed(19));
    let setup = Setup::unruly().with("[conversations]\non_busy = 'queue'\n[pool]\nmax_processes = 20");
    let (leader, people) = (on_database(&server.url(), setup).await, (2001..2001 + CHATS).collect::<Vec<_>>());
    let allowed = people.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
    leader.write("config.toml", &leader.read("config.toml").replace(&format!(", {MEMBER}]"), &format!(", {allowed}]")));
    let chats: Vec<_> = people.iter().map(|person| leader.chat(*person)).collect();
    let (mut gateways, mut takeovers, mut faults) = (<[_; 2]>::from(pair(leader).await), Vec::new(), [0; 3]);
    let job = |round: usize, chat: usize| format!("job-{round:03}-{chat:02}");

    for round in 0..rounds {
        leader_first(&mut gateways).await;
        let [leader, standby] = &mut gateways;
        let (strikes_after, fault) =
            (random.usize(..chats.len()), if round % 6 == 2 { 2 } else { (faults[0] + faults[1]) % 2 });
        let mut struck_at = Instant::now();
        for (index, chat) in chats.iter().enumerate() {
            chat.say(&job(round, index));
            // The pauses spread the fault over all stages of a turn.
            tokio::time::sleep(Duration::from_millis(random.u64(..25))).await;
            if index == strikes_after {
                struck_at = Instant::now();
                match fault {
                    0 => leader.kill().await,
                    1 => leader.signal(Signal::STOP),
                    _ => server.down(),
                }
            }
        }
        faults[fault] += 1;
        if fault == 2 {
            server.up();
            continue;
        }
        standby.leads().await;
        takeovers.push(struck_at.elapsed());
        match fault {
            0 => leader.stand_by().await,
            _ => leader.signal(Signal::CONT),
        }
    }

    let mut cut_off = 0;
    for (round, (index, chat)) in (0..rounds).flat_map(|round| chats.iter().enumerate().map(move |chat| (round, chat)))
    {
        let (done, reported) = (format!("did {}", job(round, index)), format!("cut off (“{}”)", job(round, index)));
        chat.find(&done, |shown| !shown.is_preview() && (shown.text.contains(&done) || shown.text.contains(&reported)))
            .await;
        cut_off += usize::from(chat.count(&done) == 0);
    }
    until("every update is confirmed", || gateways[0].telegram.records().unconfirmed.is_empty()).await;
    let ran = gateways[0].read("work/jobs");
    let mut ran: Vec<_> = ran.lines().collect();
    ran.sort_unstable();
    assert_eq!(ran.windows(2).find(|pair| pair[0] == pair[1]), None, "a turn ran twice");
    assert!(ran.len() + cut_off >= rounds * chats.len());
    takeovers.sort_unstable();
    println!(
        "kills, freezes, crashes: {faults:?}; messages: {}; reported as cut off: {cut_off}; takeover: median {:.2?}, longest {:.2?}",
        rounds * chats.len(),
        takeovers[takeovers.len() / 2],
        takeovers[takeovers.len() - 1],
    );
}
