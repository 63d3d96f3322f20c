//! The spellings of symbols, and how a word is told from a product of letters.

use super::functions;

pub const GREEK: [(&str, &str); 14] = [
    ("alpha", "α"),
    ("beta", "β"),
    ("gamma", "γ"),
    ("delta", "δ"),
    ("epsilon", "ε"),
    ("theta", "θ"),
    ("lambda", "λ"),
    ("mu", "μ"),
    ("pi", "π"),
    ("rho", "ρ"),
    ("sigma", "σ"),
    ("tau", "τ"),
    ("phi", "φ"),
    ("omega", "ω"),
];

/// The ASCII character that a full-width one, a special space or a dash stands for.
pub fn plain_character(character: char) -> char {
    match character {
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
        '−' | '–' => '-',
        _ if character.is_whitespace() || character.is_control() => ' ',
        _ => character,
    }
}

/// The one spelling of a symbol that has several.
pub fn canonical(symbol: &str) -> &str {
    match symbol {
        "dfrac" | "tfrac" | "cfrac" => "frac",
        "dbinom" | "tbinom" => "binom",
        "cdot" | "times" | "ast" | "×" | "·" | "⋅" => "*",
        "div" | "÷" => "/",
        "**" => "^",
        "±" => "pm",
        "∓" => "mp",
        "√" => "sqrt",
        "∞" => "infty",
        "∪" => "cup",
        "∈" => "in",
        "≈" => "approx",
        "equiv" => "=",
        "lt" => "<",
        "gt" => ">",
        "le" | "leq" | "leqslant" | "≤" => "<=",
        "ge" | "geq" | "geqslant" | "≥" => ">=",
        "ne" | "neq" | "≠" => "!=",
        "degree" | "textdegree" => "°",
        "bar" => "overline",
        "varnothing" | "∅" => "emptyset",
        "langle" | "⟨" => "(",
        "rangle" | "⟩" => ")",
        "lvert" | "rvert" | "vert" | "mid" => "|",
        "⌊" => "lfloor",
        "⌋" => "rfloor",
        "⌈" => "lceil",
        "⌉" => "rceil",
        "∀" => "forall",
        ";" => ",",
        other => other,
    }
}

/// Whether a run of letters reads as variables and not as a word: `mgh`, `xy` and `abc`, but not
/// `dog`, `no` or `BBC`.
pub fn is_product(run: &str) -> bool {
    let is_vowel = |c: char| "aeiouAEIOU".contains(c) || (c == 'y' && !run.contains(['x', 'z']));
    let is_rising = run.as_bytes().is_sorted_by(|a, b| a < b);
    let is_usual = ["abcd", "uvw"].iter().any(|letters| run.chars().all(|c| letters.contains(c)));
    run.is_ascii()
        && run.contains(|c: char| c.is_ascii_lowercase())
        && (!run.contains(is_vowel) || (is_rising && is_usual))
}

/// Whether a run of letters is plain text's name for a constant or a function.
pub fn is_named(run: &str) -> bool {
    ["pi", "inf", "infinity", "sqrt"].contains(&run) || functions::is_function(run)
}
