//! `thinkcap frontier` on records.

use itertools::Itertools;

use crate::{Desk, fields};

/// One item. Each cell is a model, a budget, and its samples' answers, of which a half is right.
fn desk(cells: &[(&str, u32, &str)], more: &str) -> Desk {
    let rows = cells.iter().flat_map(|&(model, budget, answers)| {
        answers.split(' ').enumerate().map(move |(sample, answer)| {
            let correct = u8::from(["0.5", "1/2", r"\frac{1}{2}", "A", "B"].contains(&answer));
            format!("{model},sums,q,{sample},{budget},{budget},{correct},{answer},10\n")
        })
    });
    let desk = Desk::new();
    let header = format!("model,benchmark,item,sample,budget,thinking_tokens,correct,{more}");
    desk.write("a.csv", format!("{header}\n{}", rows.collect::<String>()));
    desk
}

#[test]
fn equal_answers_vote_together_and_the_cheapest_setting_is_named() {
    let cells = [
        ("a", 90, r"0.5 1/2 \frac{1}{2} 3 4"),
        ("a", 990, "0.5 0.5 0.5 0.5 0.5"),
        ("b", 140, "0.5 3"),
    ];
    let desk = desk(&cells, "extracted,answer_tokens");
    let found = desk.json(&["frontier", "a.csv", "--accuracy", "0.75"]);
    let mut settings =
        fields(&found["settings"], "model,budget,votes,accuracy,meanTokens,efficient");
    settings.retain(|setting| setting.ends_with("true"));
    // Of ten triples, seven have two right answers, and three tie one against two others.
    assert_eq!(
        settings,
        ["a,90,1,0.6,100.0,true", "a,90,3,0.8,300.0,true", "a,90,4,1.0,400.0,true"]
    );
    assert_eq!(fields(&found["cheapest"], "model,budget,votes"), ["a,90,3"]);
    assert_eq!(fields(&found["passAtK"], "k,accuracy")[..3], ["1,0.6", "2,0.9", "3,1.0"]);
    let table = desk.ok(&["frontier", "a.csv", "--accuracy", "0.75"]).out;
    assert!(table.contains("reaches 75% is a at 90 with 3 votes"), "{table}");
}

#[test]
fn there_are_no_votes_without_answers_or_among_shuffled_letters() {
    for (columns, answers, note) in
        [("x,y", "0.5 3 4", "no extracted"), ("extracted,y", "A B C", "shuffled")]
    {
        let found = desk(&[("a", 90, answers)], columns).json(&["frontier", "a.csv"]);
        assert_eq!(fields(&found["settings"], "votes,meanTokens"), ["1,90.0"]);
        assert_eq!(fields(&found["passAtK"], "k").join(","), "1,2,3");
        assert!(found["notes"].to_string().contains(note), "{found}");
    }
}

#[test]
fn a_model_that_met_only_the_easy_items_gains_nothing_by_it() {
    let rows =
        (0..10).map(|item| format!("all,sums,{item},0,9,9,{}\n", u8::from(item < 5))).join("");
    let desk = Desk::new();
    let header = "model,benchmark,item,sample,budget,thinking_tokens,correct";
    desk.write("a.csv", format!("{header}\n{rows}few,sums,0,0,20,20,1\n"));
    let found = desk.json(&["frontier", "a.csv"]);
    assert_eq!(
        fields(&found["settings"], "model,accuracy,efficient"),
        ["all,1.0,true", "few,1.0,false"]
    );
}

#[test]
fn shuffled_options_vote_for_the_option_and_not_for_its_letter() {
    let (desk, header) = (
        Desk::new(),
        "model,benchmark,item,sample,budget,thinking_tokens,correct,extracted,option",
    );
    desk.write(
        "a.csv",
        format!("{header}\nm,b,q,0,9,9,1,A,2\nm,b,q,1,9,9,1,B,2\nm,b,q,2,9,9,0,B,0\n"),
    );
    assert_eq!(desk.json(&["frontier", "a.csv"])["settings"][2]["accuracy"], 1.0);
}
