//! What each grader makes of particular responses.

use sha2::{Digest, Sha256};
use thinkcap_graders::Grader::{Choice, Integer, Math, Text};
use thinkcap_graders::{
    Ending, VERSION, box_closes, check_gold, first_equal, grade, grade_within, last_boxed,
};

/// Each case of `cases.txt`, with the verdict that it wants and the one that it gets.
fn verdicts() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(
        |line| {
            let [kind, gold, response, wanted] = line.split(" ¦ ").collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let kind = serde_json::from_value(kind.into()).unwrap();
            let grade = grade(kind, &gold.replace('⏎', "\n"), &response.replace('⏎', "\n"));
            let verdict = match (grade.extracted, grade.correct) {
                (Some(_), true) => "right",
                (Some(_), false) => "wrong",
                (None, false) => "none",
                (None, true) => "right with no answer",
            };
            (line, wanted, verdict)
        },
    )
}

#[test]
fn every_case_gets_its_verdict() {
    let failed: Vec<_> = verdicts()
        .filter(|(_, wanted, got)| wanted != got)
        .map(|(line, _, got)| format!("{line}, not {got}"))
        .collect();
    assert!(failed.is_empty(), "\n{}", failed.join("\n"));
}

#[test]
fn verdicts_change_only_with_the_version() {
    let digest =
        Sha256::digest(verdicts().flat_map(|(line, _, got)| [line, got]).collect::<String>());
    assert_eq!(
        (VERSION, &hex::encode(digest)[..16]),
        (3, "73faa3dd685cf43c"),
        "if the graders changed, raise VERSION; if you only added cases, update the digest alone"
    );
}

#[test]
fn the_answer_is_extracted_as_it_was_written() {
    let extracted = |kind, response| grade(kind, "1", response).extracted.unwrap();
    assert_eq!(extracted(Math, r"so $\boxed{ \dfrac{1}{2} }$."), r"\dfrac{1}{2}");
    assert_eq!(extracted(Math, r"\boxed{1} and \boxed{2}"), "1, 2");
    assert_eq!(extracted(Integer, r"The answer is \(042\)."), "042");
    assert_eq!(extracted(Choice, r"\boxed{\text{(b) benzene}}"), "B");
}

#[test]
fn a_gold_that_cannot_be_matched_is_refused_with_a_remedy() {
    for (kind, gold, remedy) in [
        (Integer, r"\frac12", "use the `math` grader"),
        (Integer, "B", "use the `choice` grader"),
        (Choice, "benzene", "give the letter"),
        (Math, "NaN", "missing value"),
        (Math, "#REF!", "missing value"),
        (Math, " $ $ ", "is empty"),
        (Math, &"long ".repeat(1000), "give the final answer alone"),
        (
            Math,
            "First we add the two numbers. Then we halve the sum, and so we find that there are 12.",
            "alone",
        ),
    ] {
        let error = check_gold(kind, gold).unwrap_err();
        assert!(error.contains(remedy) && error.len() < 200, "{error}");
    }
    for (kind, gold) in [
        (Integer, r"336^\circ"),
        (Integer, "-1,250"),
        (Choice, "(d)"),
        (Math, r"\text{no solution}"),
    ] {
        assert_eq!(check_gold(kind, gold), Ok(()));
    }
}

#[test]
fn a_box_closes_at_its_own_brace() {
    assert!(box_closes(r"is \boxed{\frac{1}{2}} and \boxed{"));
    assert!(box_closes(r"\boxed{1 \\}"));
    for open in ["no box}", r"\boxed{", r"\boxed{\frac{1}{2}", r"\boxed{\{1\}"] {
        assert!(!box_closes(open), "{open}");
    }
}

#[test]
fn a_solutions_answer_is_in_its_last_box() {
    assert_eq!(
        last_boxed(r"\boxed{1}, so $\boxed{\left\{ x^{2} \right.}$."),
        Some(r"\left\{ x^{2} \right.")
    );
    assert_eq!(last_boxed(r"it is $\boxed 9$."), Some("9"));
    assert_eq!(last_boxed(r"\boxed{1} \boxed{2"), None);
    assert_eq!(last_boxed(r"a \mbox{box}"), None);
}

#[test]
fn a_tolerance_is_a_share_of_the_gold_and_reaches_every_number_in_it() {
    for (gold, near, far) in [
        ("1.57", r"\frac{\pi}{2}", "1.59"),
        ("100", "101", "101.1"),
        ("-4.5e33", r"-4.52 \times 10^{33}", r"4.5 \times 10^{33}"),
        ("2e-7", "0.000000201", "0"),
        ("0", "0.0", "0.001"),
        ("(1.41, 3)", r"(\sqrt2, 3)", r"(3, \sqrt2)"),
        (r"x = 9.8 \text{ m}", r"9.81 \text{ m}", r"9.81 \text{ cm}"),
        ("0.333", r"33.4\%", r"34\%"),
    ] {
        let accepts =
            |answer| grade_within(Math, Some(0.01), gold, &format!("\\boxed{{{answer}}}")).correct;
        assert!(accepts(near) && !accepts(far), "{gold}");
    }
}

#[test]
fn a_forced_answer_ends_with_what_its_lead_opened() {
    let boxed = r"It is \boxed{";
    for (lead, is_text, unfinished, rest) in [
        (boxed, false, r"\frac{1}{2}", "}"),
        (boxed, true, "Paris", "}"),
        (boxed, true, "] } )}", "."),
        (thinkcap_graders::code::LEAD, false, "x = {}\n\n``", "`"),
        (thinkcap_graders::judge::LEAD, false, "\n\nParis\n", "\n"),
    ] {
        let ending = Ending::of(lead, is_text).unwrap();
        assert!(!ending.is_reached(&format!("{lead}{unfinished}")), "{unfinished}");
        assert!(ending.may_follow(rest) && ending.is_reached(&format!("{lead}{unfinished}{rest}")));
    }
    assert_eq!(Ending::of("So:", false), None);
}

#[test]
fn votes_merge_what_the_grader_takes_for_equal() {
    let answers = ["no", "on", "No.", "1,0", "0,1", "0.5", "\\frac12"];
    assert_eq!(first_equal(Text, &answers), [0, 1, 0, 3, 4, 5, 5]);
    assert_eq!(first_equal(Math, &answers), [0, 1, 0, 3, 3, 5, 5]);
}
