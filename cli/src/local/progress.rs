//! One worker's progress on standard error: a bar on a terminal, and now and then a line elsewhere.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};
use thinkcap_campaign::Counts;

const BETWEEN_LINES: Duration = Duration::from_secs(15);
/// After this long with no token, the average so far says nothing of what is to come.
const QUIET: Duration = Duration::from_secs(10);

/// Prints above the bars, if there are any.
pub fn say(screen: &MultiProgress, line: &str) {
    screen.suspend(|| eprintln!("{line}"));
}

pub struct Meter {
    screen: MultiProgress,
    bar: ProgressBar,
    title: String,
    start: Instant,
    /// When the model was first seen loaded, and how many traces needed no sampling by then.
    loaded: Option<(Instant, Counts)>,
    last_line: Instant,
    last_token: Instant,
    pub counts: Counts,
}

impl Meter {
    pub fn new(screen: &MultiProgress, title: String) -> Self {
        let style = ProgressStyle::with_template("{prefix}\n  {bar:24} {wide_msg}");
        let bar = ProgressBar::new(1).with_style(style.expect("the template is fixed"));
        let (bar, now) = (screen.add(bar.with_prefix(title.clone())), Instant::now());
        let (screen, counts) = (screen.clone(), Counts::default());
        Self {
            screen,
            bar,
            title,
            start: now,
            loaded: None,
            last_line: now,
            last_token: now,
            counts,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn update(&mut self, counts: Counts) {
        if !self.counts.loaded || tokens(&counts) > tokens(&self.counts) {
            self.last_token = Instant::now();
        }
        self.counts = counts;
        if counts.loaded {
            self.loaded.get_or_insert((Instant::now(), counts));
        }
        let text = self.describe();
        self.bar.set_length(counts.traces.max(1));
        self.bar.set_position(counts.traces_done);
        if self.screen.is_hidden() && self.last_line.elapsed() >= BETWEEN_LINES {
            self.last_line = Instant::now();
            say(&self.screen, &format!("{}: {text}", self.title));
        }
        self.bar.set_message(text);
    }

    fn describe(&self) -> String {
        let Some((since, first)) = self.loaded else { return "getting ready".into() };
        let (now, seconds) = (&self.counts, since.elapsed().as_secs_f64().max(0.5));
        let rate = (tokens(now) - tokens(&first)) as f64 / seconds;
        let (done, quiet) =
            (format!("{}/{} traces", now.traces_done, now.traces), self.last_token.elapsed());
        if quiet >= QUIET {
            return format!("{done}, no token for {} s", quiet.as_secs());
        }
        let mut text = format!("{done}, {rate:.0} tokens/s");
        if now.traces_done > first.traces_done {
            let each = seconds / (now.traces_done - first.traces_done) as f64;
            let left = Duration::from_secs_f64(each * (now.traces - now.traces_done) as f64);
            text += &format!(", about {} left", HumanDuration(left));
        }
        text
    }

    /// Leaves a line for work that is done.
    pub fn finish(&self) {
        let (seconds, tokens) = (self.elapsed().as_secs_f64(), tokens(&self.counts));
        let rate = HumanCount((tokens as f64 / seconds) as u64);
        let sampled = format!(", {} tokens at {rate} a second", HumanCount(tokens));
        let sampled = if tokens > 0 { sampled.as_str() } else { "" };
        say(&self.screen, &format!("{}: {seconds:.1} s{sampled}", self.title));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn tokens(counts: &Counts) -> u64 {
    counts.thinking_tokens + counts.answer_tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_that_gets_no_token_shows_neither_a_rate_nor_a_time_left() {
        let screen = MultiProgress::with_draw_target(indicatif::ProgressDrawTarget::hidden());
        let mut meter = Meter::new(&screen, String::new());
        let loaded = Counts { loaded: true, traces: 4, ..Counts::default() };
        let going = Counts { traces_done: 1, thinking_tokens: 50, ..loaded };
        [loaded, going].into_iter().for_each(|counts| meter.update(counts));
        assert!(meter.describe().contains("tokens/s, about"));
        meter.last_token -= QUIET;
        meter.update(going);
        assert!(meter.describe().starts_with("1/4 traces, no token for 1"));
    }
}
