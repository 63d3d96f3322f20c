//! `thinkcap compare` on records.

use itertools::{Itertools, iproduct};

use crate::{Desk, fields};

const HEADER: &str = "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct,prompt_hash,gold_hash,grader,settings\n";

/// Twenty items with two samples. At budget 100 the first `right` are right, and at 200 four more.
fn run(model: &str, right: u32) -> String {
    let row = |(budget, item, sample): (u32, u32, u32)| {
        let correct = u8::from(item < right + (budget - 100) / 25);
        format!(
            "{model},sums,q{item},{sample},{budget},{budget},1,{correct},{item},{item},math,temperature=0.6\n"
        )
    };
    iproduct!([100, 200], 0..20, 0..2).map(row).join("")
}

fn write(desk: &Desk, file: &str, runs: &[&str]) {
    desk.write(file, format!("{HEADER}{}", runs.concat()));
}

#[test]
fn the_difference_is_paired_and_comes_with_its_flips_and_its_tokens() {
    let desk = Desk::new();
    write(&desk, "both.csv", &[&run("old", 8), &run("new", 10)]);
    let found = desk.json(&["compare", "both.csv"]);
    // Two of twenty items gain: the standard error is √(0.1 × 0.9 / 19), and t is 1.729.
    let figures =
        fields(&found["comparisons"], "model,baseline,benchmark,budget,difference,low,high");
    assert_eq!(figures, ["new,old,sums,100,0.1,-0.019,0.219", "new,old,sums,200,0.1,-0.019,0.219"]);
    let rest = fields(&found["comparisons"], "turnedRight,turnedWrong,tokensToMatch");
    assert_eq!(rest, ["[q8,q9],[],100.0", "[q12,q13],[],150.0"]);
    assert_eq!(
        fields(&found["savings"], "accuracy,tokens,baselineTokens,saving"),
        ["0.6,150.0,200.0,0.25"]
    );
    assert_eq!(found["notes"].to_string(), "[]");

    let table = desk.ok(&["compare", "both.csv", "--baseline", "new"]).out;
    assert!(
        table.contains("old against new on sums")
            && table.contains("Turned wrong at 200: q12, q13."),
        "{table}"
    );
    assert!(desk.refusal(&["compare", "both.csv", "--baseline", "nwe"]).contains("old, new"));
}

#[test]
fn two_runs_may_share_a_name_and_one_run_may_be_in_several_files() {
    let desk = Desk::new();
    for (week, right) in [("last", 12), ("this", 2)] {
        let rows = run("m", right);
        let (low, high) = rows.split_at(rows.find("m,sums,q0,0,200").unwrap());
        write(&desk, &format!("{week}-100.csv"), &[low]);
        write(&desk, &format!("{week}-200.csv"), &[high]);
    }
    let args = ["compare", "last-100.csv", "last-200.csv", "this-100.csv", "this-200.csv"];
    let found = fields(&desk.json(&args)["comparisons"], "model,baseline,budget,difference");
    assert_eq!(
        found,
        ["m@this-100.csv,m@last-100.csv,100,-0.5", "m@this-100.csv,m@last-100.csv,200,-0.5"]
    );

    let gate =
        |more: &[&str]| desk.run(&[&args[..], &["--fail-on-regression"], more].concat()).code;
    assert_eq!(
        [gate(&[]), gate(&["--margin", "0.4"]), gate(&["--baseline", "this-100.csv"])],
        [Some(5), Some(0), Some(0)]
    );
    assert!(desk.refusal(&args[..3]).contains("two models or two runs"));
}

#[test]
fn it_says_how_the_sides_differ_and_leaves_out_a_cell_that_is_not_whole() {
    let desk = Desk::new();
    let new = run("new", 10).replace("math,temperature=0.6", "text,temperature=1 system=#7");
    let new = new
        .replace(",3,3,text", ",99,3,text")
        .replace(",4,4,text", ",4,99,text")
        .replace("q19", "other");
    write(&desk, "old.csv", &[&run("old", 8)]);
    let marked = new.lines().map(|row| format!("{row},{}\n", u8::from(!row.contains(",200,"))));
    desk.write("new.csv", HEADER.replace('\n', ",whole\n") + &marked.collect::<String>());
    let found = desk.json(&["compare", "old.csv", "new.csv"]);
    assert_eq!(fields(&found["comparisons"], "budget,items"), ["100,19"]);
    let notes = found["notes"].to_string();
    let expected = [
        "not both whole at 200",
        "share 19 of their 20 and 20 items",
        "asked differently: 1 of 19 prompts differ; system differs; temperature is 1 against 0.6",
        "graded differently: by text against math; 1 of 19 golds differ",
    ];
    assert!(expected.iter().all(|note| notes.contains(note)), "{notes}");
}

#[test]
fn two_prompts_are_compared_only_if_their_items_have_the_same_golds() {
    let desk = Desk::new();
    let terse = run("m", 5).replace("sums", "terse");
    let other = run("m", 5).replace("sums", "other").replace(",math", "0,math");
    write(&desk, "a.csv", &[&run("m", 8), &terse, &other]);
    let found = desk.json(&["compare", "a.csv"]);
    assert_eq!(
        fields(&found["comparisons"], "benchmark,baselineBenchmark,difference"),
        ["terse,sums,-0.15"; 2]
    );
}
