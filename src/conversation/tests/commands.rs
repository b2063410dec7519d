//! Properties of whatever a person can type.

use proptest::prelude::*;
use proptest::sample::select;

use super::script::check;
use super::world::{Bench, typed};
use crate::model::*;

const SCENES: [&str; 4] = [
    "",
    "user a\n order prompt a\n agent answers b\n bot b",
    "user a\n order prompt a\n user /queue b\n bot …",
    "user a\n order prompt a\n agent wonders Which? + Pick all\n bot …",
];

const WORDS: &str = "1 2 #1 #0 #18446744073709551615 -1 99999999999999999999 1,2 \"1\" all always run drop steer clear stop \
    cancel list in 5m 9999999y daily 09:00 * */0 0-99 cron claude openai default read-only on_busy .. ~ / /stop /for @ 字 🧵 \u{0} \u{202e}";

fn command_line() -> impl Strategy<Value = (&'static str, Vec<String>)> {
    let word = prop_oneof![
        8 => select(WORDS.split(' ').collect::<Vec<_>>()).prop_map(String::from),
        1 => r"[^\s\u{feff}\u{200b}-\u{200f}]{1,90}",
    ];
    (
        select(CommandName::ALL.iter().map(|command| command.spellings()[0]).collect::<Vec<_>>()),
        prop::collection::vec(word, 0..5),
    )
}

fn type_in(bench: &mut Bench, who: &str, text: &str) -> Step {
    bench.handle(Event::Input(typed(who, text)))
}

fn posts(step: &Step) -> Vec<&Post> {
    let outgoing = step.writes.iter().filter_map(|write| match write {
        Write::Outgoing(_, Outgoing::Post(post)) => Some(post),
        _ => None,
    });
    outgoing.collect()
}

proptest! {
    #[test]
    fn no_command_meets_silence_or_leaves_a_dead_button(
        scene in select(&SCENES[..]),
        lines in prop::collection::vec((select(&["user", "member"][..]), command_line()), 1..6),
    ) {
        let mut bench = check(scene);
        for (who, (name, words)) in lines {
            let step = type_in(&mut bench, who, &format!("/{name} {}", words.join(" ")));
            let shown = step.writes.iter().any(|write| matches!(write, Write::Outgoing(..)));
            let under_way = !step.jobs.is_empty() || bench.state().turn.is_some() || !bench.state().forwards.is_empty();
            prop_assert!(step.receipt.is_some() && (shown || under_way), "/{name} {words:?}");
            for button in posts(&step).iter().flat_map(|post| post.buttons.concat()) {
                prop_assert!(Typed::from(button.sends.to_string()) == button.sends && button.fits(), "{button:?}");
            }
        }
    }

    #[test]
    fn a_command_is_spelled_so_that_it_reads_back_the_same((name, words) in command_line()) {
        if let Typed::Command(command) = Typed::from(format!("/{name} {}", words.join(" "))) {
            prop_assert_eq!(Typed::from(command.to_string()), Typed::Command(command));
        }
    }

    #[test]
    fn a_command_means_the_same_however_it_is_typed(
        scene in select(&SCENES[..]),
        (name, words) in command_line(),
        before in select(&["/", "／", " /", "\u{feff}/", "\r\n/", "@bot /"][..]),
        between in select(&[" ", "  ", "\u{a0}", "\u{3000}", "\r\n", "@test_bot "][..]),
        after in select(&["", " ", "\r\n", "\u{200b}"][..]),
    ) {
        let (mut plain, mut dressed, arguments) = (check(scene), check(scene), words.join(" "));
        let expected = type_in(&mut plain, "user", &format!("/{name} {arguments}"));
        let got = type_in(&mut dressed, "user", &format!("{before}{}{between}{arguments}{after}", name.to_uppercase()));
        prop_assert_eq!((posts(&got), &got.orders, dressed.state()), (posts(&expected), &expected.orders, plain.state()));
    }
}

/// The first byte picks the scene, and each line is a message.
#[test]
fn fuzz_commands() {
    crate::fuzzing::fuzz("commands", |input| {
        let Some((scene, lines)) = input.split_first() else { return };
        let mut bench = check(SCENES[usize::from(*scene) % SCENES.len()]);
        for line in String::from_utf8_lossy(lines).split('\n').take(8) {
            if let Typed::Command(command) = Typed::from(line.to_owned()) {
                assert_eq!(Typed::from(command.to_string()), Typed::Command(command));
            }
            let step = type_in(&mut bench, "user", line);
            assert!(step.receipt.is_some(), "{line}");
            for button in posts(&step).iter().flat_map(|post| post.buttons.concat()) {
                assert!(Typed::from(button.sends.to_string()) == button.sends && button.fits(), "{button:?}");
            }
        }
    });
}
