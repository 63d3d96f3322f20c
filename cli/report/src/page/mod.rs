//! The report: what to buy and why, for whoever signs for the GPUs.
//!
//! [`Report`] holds every sentence and figure. The HTML templates and the Markdown writer only lay it out.

mod answer;
mod cards;
pub(crate) mod chart;
mod cost;
mod evidence;
mod items;
mod markdown;
pub(crate) mod pair;
pub(crate) mod table;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use thinkcap_crds::CampaignStatus;

pub use items::items_page;
use pair::Campaign;
use table::Table;

use crate::{Section, words};

const TEMPLATES: [(&str, &str); 9] = [
    ("head.html", include_str!("templates/head.html")),
    ("items.html", include_str!("templates/items.html")),
    ("items.css", include_str!("templates/items.css")),
    ("sections.html", include_str!("templates/sections.html")),
    ("sections.css", include_str!("templates/sections.css")),
    ("page.html", include_str!("templates/page.html")),
    ("parts.html", include_str!("templates/parts.html")),
    ("chart.html", include_str!("templates/chart.html")),
    ("style.css", include_str!("templates/style.css")),
];

#[derive(Serialize)]
struct Report<'a> {
    name: String,
    version: &'static str,
    /// Records with only soft budgets have no forecast, and their first section leads instead.
    answer: Option<answer::Answer>,
    sections: &'a [Section],
    models: Option<Table>,
    charts: Vec<chart::Chart>,
    bars: Vec<cost::Bars>,
    probe_cost: Option<Table>,
    cards: Vec<cards::Card>,
    forecasts: Option<Table>,
    scores: Vec<Table>,
    cells: Option<Table>,
    freeze: Option<evidence::Freeze>,
}

impl<'a> Report<'a> {
    fn new(status: &CampaignStatus, name: &str, sections: &'a [Section]) -> Self {
        let campaign = Campaign::new(status);
        Self {
            name: words::name(name),
            version: env!("CARGO_PKG_VERSION"),
            answer: (!status.cells.is_empty() || sections.is_empty())
                .then(|| answer::Answer::new(&campaign)),
            sections,
            models: evidence::models(&status.models),
            charts: campaign.pairs.iter().filter_map(chart::Chart::new).collect(),
            bars: cost::bars(campaign.unit, &status.findings),
            probe_cost: cost::probe_share(&status.findings),
            cards: campaign
                .pairs
                .iter()
                .filter_map(|pair| cards::Card::new(&campaign, pair))
                .collect(),
            forecasts: evidence::forecasts(&campaign),
            scores: evidence::scores(&status.findings),
            cells: evidence::cells(&campaign),
            freeze: status.freeze.as_ref().map(|freeze| evidence::Freeze::new(freeze, name)),
        }
    }
}

/// One page that needs no network and no scripts.
pub fn html(status: &CampaignStatus, name: &str, sections: &[Section]) -> String {
    render("page.html", Report::new(status, name, sections))
}

fn render(template: &str, page: impl Serialize) -> String {
    let render = || {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        TEMPLATES.iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
        environment.get_template(template)?.render(Serde(page))
    };
    render().expect("the templates are constants, and the tests render every part of them")
}

/// The same report without its pictures, short enough for a comment on a pull request.
pub fn markdown(status: &CampaignStatus, name: &str, sections: &[Section]) -> String {
    markdown::write(&Report::new(status, name, sections))
}
