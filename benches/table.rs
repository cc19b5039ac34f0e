//! The table of figures, printed as they come.

pub(crate) fn print_head() {
    if cfg!(debug_assertions) {
        println!("This build is not optimised, so its figures say little.");
    }
    print_row("subject", "figure", "measured", "target");
}

/// One subject's rows.
pub(crate) struct Table {
    pub(crate) subject: &'static str,
}

impl Table {
    /// `limit` is the target: the most that `value` should be.
    pub(crate) fn row(&self, figure: &str, value: f64, unit: &str, limit: Option<f64>) {
        self.print(figure, value, unit, limit.map(|limit| (limit, value <= limit)));
    }

    pub(crate) fn row_at_least(&self, figure: &str, value: f64, unit: &str, least: f64) {
        self.print(figure, value, unit, Some((least, value >= least)));
    }

    fn print(&self, figure: &str, value: f64, unit: &str, target: Option<(f64, bool)>) {
        let target =
            target.map(|(limit, met)| format!("{limit} {unit}: {}", if met { "met" } else { "MISSED" }));
        let decimals = if value < 10.0 { 3 } else { 1 };
        print_row(
            self.subject,
            figure,
            &format!("{value:.decimals$} {unit:<4}"),
            &target.unwrap_or_default(),
        );
    }
}

fn print_row(subject: &str, figure: &str, measured: &str, target: &str) {
    println!("{}", format!("{subject:<11} {figure:<62} {measured:>12}   {target}").trim_end());
}
