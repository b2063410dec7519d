use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::script::check;
use crate::model::When;

fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

fn runs(typed: &str, from: &str) -> Vec<String> {
    let (first, _) = When::parse(typed, from.parse().unwrap(), &berlin()).unwrap();
    std::iter::successors(Some(first), |when| when.after(when.next, &berlin()))
        .take(3)
        .map(|when| when.next.to_string())
        .collect()
}

#[test]
fn a_daily_time_keeps_to_the_clock_and_runs_once_where_that_skips_or_repeats() {
    assert_eq!(
        runs("daily 09:00", "2027-03-27T00:00Z"),
        ["2027-03-27T08:00:00Z", "2027-03-28T07:00:00Z", "2027-03-29T07:00:00Z"]
    );
    assert_eq!(
        runs("daily 02:30", "2027-03-27T00:00Z"),
        ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]
    );
    assert_eq!(
        runs("daily 02:30", "2027-10-30T00:00Z"),
        ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]
    );
    assert_eq!(runs("daily 02:30", "2027-10-31T01:10Z")[0], "2027-11-01T01:30:00Z");
    assert_eq!(runs("in 1d", "2027-03-27T08:00Z"), ["2027-03-28T07:00:00Z"]);
}

#[test]
fn times_are_read_as_people_type_them() {
    let now: Timestamp = "2027-01-01T12:00:00.5Z".parse().unwrap();
    let read = |typed| {
        When::parse(typed, now, &berlin()).map(|(when, text)| format!("{} {text}", when.next.strftime("%a %H:%M")))
    };
    for (typed, expected) in [
        ("in 20m Check it", "Fri 12:20 Check it"),
        ("  IN  1H30M\nCheck it", "Fri 13:30 Check it"),
        ("in 2 hours, 5 things", "Fri 14:00 5 things"),
        ("in 2 hours and 15 minutes x", "Fri 14:15 x"),
        ("in 2 hours and then x", "Fri 14:00 and then x"),
        ("Daily at 9：05 x", "Sat 08:05 x"),
        ("0 9 * * 1-5 x", "Mon 08:00 x"),
        ("cron \"*/15 * * * MON\" **x**", "Sun 23:00 **x**"),
    ] {
        assert_eq!(read(typed).as_deref(), Some(expected), "{typed}");
    }
    for typed in [
        "",
        "in",
        "in 20 x",
        "in 0s x",
        "in -5m x",
        "in 99999999d x",
        "daily 25:00 x",
        "daily 19:00 pm x",
        "0 0 31 2 * x",
        "0 0 9 * * * x",
        "cron 0 0 9 * * 1 x",
        "daily 09:00 UTC x",
        "daily 09:00 Europe/Paris x",
        "tomorrow at nine do it",
    ] {
        assert_eq!(read(typed), None, "{typed}");
    }
}

#[test]
fn runs_missed_while_down_fire_once() {
    check(
        "user /schedule daily 09:00 report
         bot ⏰ Scheduled as 1. “report”, daily 09:00; next at 1970-01-01 09:00 UTC, in 9 h · 📁 app [Cancel 1]
         wait 32399
         wait 1
         bot ⏰ Schedule 1: “report”
         order prompt [Mail from schedule 1…] report
         agent answers one
         bot one
         crash 300000
         bot ⏰ Schedule 1, 2 days late: “report”
         order prompt …report
         agent answers two
         bot two
         user /schedule
         bot 1. “report”, daily 09:00; next at 1970-01-05 09:00 UTC…",
    );
}

#[test]
fn runs_do_not_pile_up_and_end_with_their_authors_access() {
    check(
        "member /schedule * * * * * look
         bot …Scheduled as 1…
         wait 60
         bot ⏰ Schedule 1…
         order prompt …look
         wait 60
         bot ⏰ Schedule 1…
         wait 60
         config revoke member
         bot ⏹ Stopped, since this turn ran for member, who no longer has access.…
         bot ⚠️ Dropped, since its sender is no longer allowed to run it: • ✉️ schedule 1: look
         wait 60
         bot Schedule 1 is cancelled, since its author is no longer allowed.",
    );
}

proptest::proptest! {
    #[test]
    fn whatever_is_read_as_a_time_lies_ahead_and_moves_on(
        typed in r"in -?[0-9]{1,19} ?(s|m|h|days|mo|y)|daily [0-9]{1,2}:[0-6][0-9]|((\*|\*|\*|\*/[0-9]|[0-9]{1,2}|[0-9]-[0-9]|L|5#2|MON) ){5}|\PC{0,20}",
        // 2026 and 2027, with all their changes of the clocks.
        second in 1_767_225_600..1_830_297_600_i64,
        zone in proptest::sample::select(&["UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago"][..]),
    ) {
        let (mut now, zone) = (jiff::Timestamp::from_second(second).unwrap(), jiff::tz::TimeZone::get(zone).unwrap());
        let line = format!("{typed} check the build");
        let first = When::parse(&line, now, &zone);
        proptest::prop_assert!(first.as_ref().is_none_or(|(_, rest)| rest.ends_with("check the build")));
        for when in std::iter::successors(first.map(|(when, _)| when), |when| when.after(when.next, &zone)).take(4) {
            proptest::prop_assert!(std::mem::replace(&mut now, when.next) < when.next);
        }
    }
}

#[test]
fn fuzz_schedules() {
    crate::fuzzing::fuzz("schedules", |input| {
        // The clocks go forward that night.
        let (mut now, zone) =
            ("2026-03-08T05:00:00Z".parse().unwrap(), jiff::tz::TimeZone::get("America/New_York").unwrap());
        let first = When::parse(&String::from_utf8_lossy(input), now, &zone).map(|(when, _)| when);
        for when in std::iter::successors(first, |when| when.after(when.next, &zone)).take(3) {
            assert!(std::mem::replace(&mut now, when.next) < when.next);
        }
    });
}
