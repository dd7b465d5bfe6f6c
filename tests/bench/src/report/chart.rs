//! Zabra's ratio to Apache on each row, as bars on a logarithmic scale.

use super::{Line, Report, number};

const WIDTH: f64 = 860.0;
const LABELS: f64 = 320.0;
const PLOT: f64 = 470.0;
const TOP: f64 = 64.0;
const ROW: f64 = 24.0;
const TICKS: [f64; 8] = [0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0];

impl Report {
    pub fn chart(&self) -> String {
        let bars: Vec<_> = self.lines().filter_map(|line| Some((line.ratio()?, line))).collect();
        let bottom = TOP + ROW * bars.len() as f64;
        let (height, labels) = (bottom + 30.0, bottom + 18.0);
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="26" font-size="16" font-weight="bold">How many times better Zabra is than Apache ZooKeeper</text>
<text x="12" y="46" fill="#555">Against Apache's better setting in each row. Black marks are targets; orange bars miss theirs.</text>
"##
        );
        for (tick, x) in TICKS.map(|tick| (tick, x_of(tick))) {
            svg += &format!(
                r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/><text x="{x}" y="{labels}" text-anchor="middle">{tick}x</text>
"##
            );
        }
        svg.extend(
            bars.iter().enumerate().map(|(index, (ratio, line))| bar(line, *ratio, TOP + ROW * index as f64)),
        );
        svg + "</svg>\n"
    }
}

fn bar(line: &Line, ratio: f64, top: f64) -> String {
    let (parity, end, target) = (x_of(1.0), x_of(ratio), x_of(line.target_ratio().unwrap_or(1.0)));
    let (middle, baseline) = (top + ROW / 2.0, top + ROW / 2.0 + 4.0);
    let colour = if line.meets_target() == Some(true) { "#2a7ab9" } else { "#e08a1e" };
    format!(
        r##"<text x="{}" y="{baseline}" text-anchor="end">{}</text>
<path d="M{parity} {middle}H{end}" stroke="{colour}" stroke-width="14"/>
<path d="M{target} {}v18" stroke="#000" stroke-width="2"/>
<text x="{}" y="{baseline}" text-anchor="end" font-weight="bold">{}x</text>
"##,
        LABELS - 10.0,
        line.description.title,
        middle - 9.0,
        WIDTH - 12.0,
        number(ratio),
    )
}

/// Ratios beyond the scale stop at its edge.
fn x_of(ratio: f64) -> f64 {
    let (least, most) = (TICKS[0], TICKS[TICKS.len() - 1]);
    (LABELS + PLOT * (ratio.clamp(least, most) / least).log(most / least)).round()
}
