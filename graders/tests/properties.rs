//! What holds for every input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thinkcap_graders::Grader::{Choice, Integer, Math, Text};
use thinkcap_graders::{check_gold, grade};

fn accepts(gold: &str, answer: &str) -> bool {
    grade(Math, gold, &format!("\\boxed{{{answer}}}")).correct
}

/// Pieces of LaTeX in any order.
fn soup() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = include_str!("pieces.txt").split_whitespace().chain([" ", "\n"]).collect();
    prop::collection::vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn only_an_answer_to_a_gold_that_passes_its_check_is_right(gold in soup(), response in soup()) {
        for kind in [Integer, Math, Choice, Text] {
            for response in [&response, &format!("\\boxed{{{gold}}}")] {
                let grade = grade(kind, &gold, response);
                prop_assert!(!grade.correct || (grade.extracted.is_some() && check_gold(kind, &gold).is_ok()));
            }
        }
    }

    #[test]
    fn thinking_never_changes_a_grade(thinking in soup(), answer in soup()) {
        for kind in [Integer, Math, Choice, Text] {
            prop_assert_eq!(grade(kind, "2", &format!("<think>{thinking}</think>{answer}")), grade(kind, "2", &answer));
        }
    }

    #[test]
    fn words_are_equal_exactly_when_their_letters_are(a in "[dgo]o[dgs]( [dgo]o[dgs])?", b in "[dgo]o[dgs]( [dgo]o[dgs])?") {
        for kind in [Math, Text] {
            let response = format!("\\boxed{{\\text{{ The {}.}}}}", b.to_uppercase());
            prop_assert_eq!(grade(kind, &a, &response).correct, a == b);
            prop_assert!(grade(kind, &b, &response).correct);
        }
    }

    #[test]
    fn fractions_are_equal_exactly_when_they_cross_multiply(a in -9..9, b in 1..9, c in -9..9, d in 1..9) {
        prop_assert_eq!(accepts(&format!("\\frac{{{a}}}{{{b}}}"), &format!("{c}/{d}")), a * d == b * c);
    }

    #[test]
    fn a_radical_equals_its_square_under_the_root_and_no_neighbour(a in 1..1000_u64, b in 2..1000_u64) {
        let root = |n| format!("\\sqrt{{{n}}}");
        let gold = format!("{a}{}", root(b));
        prop_assert!(accepts(&gold, &root(a * a * b)) && !accepts(&gold, &root(a * a * b + 1)));
    }

    #[test]
    fn a_product_equals_its_expansion_and_no_neighbour(a in -99..99, b in -99..99) {
        let expansion = |constant| format!("x^2 + ({})x + ({constant})", a + b);
        let gold = format!("(x + {a})(x + {b})");
        prop_assert!(accepts(&gold, &expansion(a * b)) && !accepts(&gold, &expansion(a * b + 1)));
    }
}

#[test]
fn answers_too_large_to_evaluate_are_compared_by_spelling() {
    for huge in ["9^{9^{9^9}}", "99999999!", "(9!)!", "1e999999999", r"\binom{10^{4000}}{60000}"] {
        assert!(
            accepts(huge, huge) && !accepts("1", huge) && !accepts(huge, "9^{9^{9^8}}"),
            "{huge}"
        );
    }
}

#[test]
fn deep_or_long_answers_are_wrong_and_overflow_no_stack() {
    for (open, close) in
        [("{", "}"), ("(", ")"), (r"\sqrt", ""), ("1^", ""), (r"\sin ", ""), ("|", "|")]
    {
        for depth in [500, 10_000] {
            assert!(
                !accepts("1", &format!("{}1{}", open.repeat(depth), close.repeat(depth))),
                "{open}"
            );
        }
    }
    assert!(accepts("1", &format!("{}1{}", "{(".repeat(10), ")}".repeat(10))));
}

#[test]
fn a_long_response_of_formulas_that_never_close_still_gives_its_conclusion() {
    for unclosed in [r"\( 1 ", r"\[ 1 ", "1{"] {
        assert!(
            grade(Integer, "7", &format!("{}\n\nSo there are 7.", unclosed.repeat(100_000)))
                .correct
        );
    }
}
