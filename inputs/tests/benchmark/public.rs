//! Public benchmark files, which are kept outside the project.

use std::collections::BTreeSet;

use serde_json::json;
use thinkcap_crds::GraderKind::{self, Choice, Code, Math, Text};
use thinkcap_graders::code::Sandbox;
use thinkcap_graders::grade;
use thinkcap_graders::slow::SlowGrader;
use thinkcap_inputs::{Item, grader_of};
use thinkcap_test_support::shared_data;

use super::load_file;

#[test]
fn public_benchmark_files_load_with_no_fields() {
    let Some(folder) = shared_data("benchmarks") else { return };
    for (name, grader, count, first_gold) in [
        ("aime2024.jsonl", GraderKind::Integer, 30, "204"),
        ("aime2024.deepscaler.json", GraderKind::Integer, 30, "204"),
        ("aime2025.jsonl", GraderKind::Integer, 30, "468"),
        ("aime2025.verl.parquet", GraderKind::Integer, 30, "70"),
        ("gsm8k_test.jsonl", GraderKind::Integer, 1319, "18"),
        ("math500.jsonl", GraderKind::Math, 500, r"\left( 3, \frac{\pi}{2} \right)"),
    ] {
        let (found, items) = load_file(&folder.join(name), json!({})).unwrap();
        assert_eq!((found, items.len(), &*items[0].ask(0, 0).gold), (grader, count, first_gold));
    }
    let [answers, solutions] = ["math500.jsonl", "math500.simple-evals.csv"]
        .map(|name| load_file(&folder.join(name), json!({})).unwrap().1.into_iter());
    for (answer, solution) in answers.zip(solutions) {
        assert_eq!(answer.ask(0, 0), solution.ask(0, 0));
    }
}

fn more(name: &str) -> Option<(GraderKind, Vec<Item>)> {
    Some(load_file(&shared_data("more-benchmarks")?.join(name), json!({})).expect(name))
}

/// What two golds that mean the same share: their number, or else their text, whatever stands around it.
fn core(gold: &str) -> String {
    let gold = gold.rsplit_once(")=").map_or(gold, |(_, value)| value);
    let gold = gold.split(" (").next().unwrap().trim_matches(['$', '.', ' ']).to_lowercase();
    let after_digits = gold.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_unit = after_digits.chars().all(|c| c.is_ascii_lowercase() || " ^{}\\".contains(c));
    let end = gold.len() - after_digits.len();
    if is_unit && end > 0 { gold[..end].to_owned() } else { gold.replace(' ', "") }
}

#[test]
fn each_gold_is_right_against_itself_and_not_against_its_neighbours() {
    for (name, grader, count) in [
        ("bbh/boolean_expressions.json", Text, 250),
        ("bbh/date_understanding.json", Choice, 250),
        ("bbh/dyck_languages.json", Text, 250),
        ("bbh/geometric_shapes.json", Choice, 250),
        ("bbh/movie_recommendation.json", Text, 250),
        ("bbh/reasoning_about_colored_objects.json", Choice, 250),
        ("bbh/sports_understanding.json", Text, 250),
        ("bbh/word_sorting.json", Text, 250),
        ("bbeh/mini.json", Text, 460),
        ("simpleqa-frames/simpleqa_800.jsonl", Text, 800),
        ("simpleqa-frames/frames_824.jsonl", Text, 824),
        ("hmmt-feb-2025/test.parquet", Math, 30),
        ("imo-answerbench/answerbench.csv", Math, 400),
        ("olymmath/OlymMATH-EN-EASY.jsonl", Math, 100),
        ("olymmath/OlymMATH-EN-HARD.jsonl", Math, 100),
    ] {
        let Some((found, items)) = more(name) else { return };
        assert_eq!((found, items.len()), (grader, count), "{name}");
        let golds: BTreeSet<_> = items.iter().map(|item| item.ask(0, 0).gold).collect();
        let accepts = |gold: &str, answer: &str| {
            grade(grader_of(grader).unwrap(), gold, &format!("So it is \\boxed{{{answer}}}."))
                .correct
        };
        for (at, gold) in golds.iter().enumerate() {
            assert!(accepts(gold, gold), "{gold}");
            // Golds that are alike are mostly neighbours, and all pairs of 800 would take minutes.
            for other in golds.iter().skip(at + 1).take(8).filter(|other| core(other) != core(gold))
            {
                assert!(
                    !accepts(gold, other) && !accepts(other, gold),
                    "{name}: {gold} and {other}"
                );
            }
        }
    }
}

/// `make bench-code` runs every solution.
#[test]
fn benchmarks_of_code_load_and_their_own_solutions_pass() {
    for (name, count) in [
        ("humaneval/HumanEval.jsonl.gz", 164),
        ("humaneval-plus/HumanEvalPlus.jsonl.gz", 164),
        ("humaneval-plus/HumanEvalPlus-OriginFmt.jsonl.gz", 164),
        ("mbpp-plus/MbppPlus.jsonl.gz", 378),
        ("mbpp-plus/MbppPlus-OriginFmt.jsonl.gz", 378),
    ] {
        let Some((grader, items)) = more(name) else { return };
        assert_eq!((grader, items.len()), (Code, count), "{name}");
        let some = items.iter().step_by(16).map(Ok);
        let checked = SlowGrader::Code(Sandbox::open().unwrap())
            .for_each(some, |thread, item| thread.check(item.task().unwrap()));
        checked.expect(name);
    }
}
