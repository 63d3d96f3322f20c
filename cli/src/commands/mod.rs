//! One module a command, each with its `Args` and its `run`.

mod analyze;
mod buy;
mod compare;
mod completions;
pub mod export;
mod frontier;
mod grade;
mod import;
mod init;
pub mod items;
mod list;
mod plan;
mod report;
mod retry;
mod run;
pub mod show;
mod status;
pub mod verify;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a first manifest
    Init(init::Args),
    /// Show a campaign's cells and Jobs, the most that it can cost, and the best purchases
    Plan(plan::Args),
    /// Run a whole campaign on this machine; run it again to resume
    Run(run::Args),
    /// Show a campaign's cells and its advice
    Status(status::Args),
    /// Set which targets a campaign runs after its freeze
    Buy(buy::Args),
    /// Run a campaign's failed work again
    Retry(retry::Args),
    /// Recompute a campaign's figures and its freeze from the records, and fail on any difference
    Verify(verify::Args),
    /// Write a report of campaigns or records, as one HTML page or as Markdown
    Report(report::Args),
    /// Write a campaign's records as CSV, JSON lines or Parquet
    Export(export::Args),
    /// List the campaigns in a store or a namespace
    List(list::Args),
    /// List a campaign's items, or show what the model was given, thought and answered for one
    Show(show::Args),
    /// Give the paired difference between models, prompts or campaigns
    Compare(compare::Args),
    /// Set thinking longer against voting, and name the cheapest way to an accuracy
    Frontier(frontier::Args),
    /// Print the logs of another harness as records, in CSV
    Import(import::Args),
    /// Forecast, call and score from records that any harness made
    Analyze(analyze::Args),
    /// Print what each model will be asked, as JSON lines
    Items(items::Args),
    /// Grade responses against their golds, and print a JSON line for each
    Grade(grade::Args),
    /// Print a script of shell completions
    Completions(completions::Args),
    /// What the pod that reads a cluster's store runs
    #[command(hide = true)]
    ServeOrder,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Init(args) => init::run(args),
            Self::Plan(args) => plan::run(args).await,
            Self::Status(args) => status::run(args).await,
            Self::Buy(args) => buy::run(args).await,
            Self::Retry(args) => retry::run(args).await,
            Self::Completions(args) => completions::run(args),
            Self::ServeOrder => crate::store_job::serve().await,
            Self::Run(args) => run::run(args).await,
            Self::Verify(args) => verify::run(args).await,
            Self::Export(args) => export::run(args).await,
            Self::Analyze(args) => analyze::run(args),
            Self::List(args) => list::run(args).await,
            Self::Show(args) => show::run(args).await,
            Self::Compare(args) => compare::run(args).await,
            Self::Frontier(args) => frontier::run(args).await,
            Self::Import(args) => import::run(args).await,
            Self::Items(args) => items::run(args).await,
            Self::Grade(args) => grade::run(args),
            Self::Report(args) => report::run(args).await,
        }
    }
}
