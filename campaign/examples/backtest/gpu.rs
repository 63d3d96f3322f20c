//! GPU time, step by step: each reads the weights and the cache of every trace that fits.

use thinkcap_campaign::{CACHE_TOKENS, WEIGHT_TOKENS};

/// The batch is made up anew after at most so many steps.
const STEPS: f64 = 256.0;

/// The time of one run that takes each trace from one length to another, in reads of one token's
/// cache. Its last steps are nearly empty, and count in full.
pub fn time(traces: impl IntoIterator<Item = (u32, u32)>) -> f64 {
    let mut waiting: Vec<(f64, f64)> =
        traces.into_iter().map(|(a, b)| (a.into(), b.into())).collect();
    let mut time = 0.0;
    loop {
        waiting.retain(|(length, end)| length < end);
        let mut held = 0.0;
        let fitting = waiting.iter().take_while(|(length, _)| {
            held += length + STEPS;
            held <= CACHE_TOKENS
        });
        let running = fitting.count();
        let longest = waiting[..running].iter().map(|(length, end)| end - length).reduce(f64::max);
        let Some(steps) = longest.map(|longest| longest.min(STEPS)) else { return time };
        time += WEIGHT_TOKENS * steps;
        for (length, end) in &mut waiting[..running] {
            let before = std::mem::replace(length, end.min(*length + steps));
            time += (*length - before) * f64::midpoint(before, *length);
        }
    }
}
