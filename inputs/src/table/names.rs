//! Column names as people vary them.

use std::collections::HashSet;

/// `Record ID`, `record_id` and `recordId` are one name.
pub(crate) fn fold(name: &str) -> String {
    let kept = name.chars().filter(|c| !c.is_whitespace() && !"_-".contains(*c));
    kept.flat_map(char::to_lowercase).collect()
}

/// Where `name` is among `names`: as spelled, or failing that in any spelling.
pub(super) fn matching<'a>(names: impl Iterator<Item = &'a str> + Clone, name: &str) -> Vec<usize> {
    let all = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
        names.clone().enumerate().filter(|(_, other)| is_it(other)).map(|(at, _)| at).collect()
    };
    let (exact, folded) = (all(&|other| other == name), fold(name));
    if exact.is_empty() { all(&|other| fold(other) == folded) } else { exact }
}

/// The columns that the caller may ask for.
pub(super) struct Wanted(HashSet<String>);

impl Wanted {
    pub fn new(names: &[&str]) -> Self {
        let heads = names.iter().filter_map(|name| name.split('.').next());
        Self(names.iter().copied().chain(heads).map(fold).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&fold(name))
    }
}
