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
        let target =
            limit.map(|limit| format!("{limit} {unit}: {}", if value <= limit { "met" } else { "MISSED" }));
        let decimals = if value < 10.0 { 3 } else { 1 };
        print_row(
            self.subject,
            figure,
            &format!("{value:.decimals$} {unit:<2}"),
            &target.unwrap_or_default(),
        );
    }
}

fn print_row(subject: &str, figure: &str, measured: &str, target: &str) {
    println!("{}", format!("{subject:<10} {figure:<52} {measured:>11}   {target}").trim_end());
}
