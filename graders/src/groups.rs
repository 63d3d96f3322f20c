//! Which of several answers to one question mean the same, for a vote among them.

use std::collections::HashMap;

use crate::gold::Gold;
use crate::{GoldKind, Grader};

/// Beyond so many different answers to one question, only those that are spelled alike are merged.
const MOST_GROUPS: usize = 256;

/// For each answer, the place of the first that means the same. The gold has no part in it.
pub fn first_equal(grader: Grader, answers: &[&str]) -> Vec<usize> {
    // Whole numbers are by far the commonest answers, and need no parser.
    let numbers: Option<Vec<i64>> = answers.iter().map(|answer| answer.parse().ok()).collect();
    if let Some(numbers) = numbers {
        let mut firsts = HashMap::new();
        return numbers.iter().enumerate().map(|(at, n)| *firsts.entry(n).or_insert(at)).collect();
    }
    let read: Vec<_> = answers.iter().map(|a| Gold::read(a, None)).collect();
    let accepts = |gold: usize, given: usize| match (grader, read[gold].kind) {
        _ if answers[gold] == answers[given] => true,
        (Grader::Choice, _) => false,
        (Grader::Text, _) | (_, GoldKind::Words) => read[gold].accepts_text(answers[given]),
        (Grader::Integer | Grader::Math, _) => read[gold].value.accepts(&read[given].value),
    };
    let mut firsts: Vec<usize> = Vec::new();
    let place = |at: usize| {
        // A gold may accept a rounded answer that would not accept it in turn.
        let mut known = firsts.iter().take(MOST_GROUPS).copied();
        known.find(|&first| accepts(first, at) && accepts(at, first)).unwrap_or_else(|| {
            firsts.push(at);
            at
        })
    };
    (0..answers.len()).map(place).collect()
}
