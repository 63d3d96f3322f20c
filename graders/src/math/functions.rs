//! Named functions.

use num_complex::Complex64;

type Function = fn(Complex64) -> Complex64;

const FUNCTIONS: [(&str, Function); 16] = [
    ("sin", Complex64::sin),
    ("cos", Complex64::cos),
    ("tan", Complex64::tan),
    ("cot", |x| x.cos() / x.sin()),
    ("sec", |x| x.cos().inv()),
    ("csc", |x| x.sin().inv()),
    ("arcsin", Complex64::asin),
    ("arccos", Complex64::acos),
    ("arctan", Complex64::atan),
    ("arccot", |x| std::f64::consts::FRAC_PI_2 - x.atan()),
    ("sinh", Complex64::sinh),
    ("cosh", Complex64::cosh),
    ("tanh", Complex64::tanh),
    ("exp", Complex64::exp),
    ("ln", Complex64::ln),
    ("log", Complex64::log10),
];

pub fn function(name: &str) -> Option<Function> {
    FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
}

pub fn is_function(name: &str) -> bool {
    function(name).is_some() || ["floor", "ceil"].contains(&name)
}
