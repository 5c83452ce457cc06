//! Rates, each with a bar chart of its past, all on one scale.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Sparkline;

use super::style::{BOLD, DIM};
use crate::cli::top::format;
use crate::cli::top::series::Series;

const LABEL_WIDTH: u16 = 30;
const NARROWEST_CHART: u16 = 10;

pub struct Track {
    pub name: &'static str,
    pub style: Style,
    pub rate: f64,
    pub total: f64,
    pub series: Series,
}

/// The last line of the area is the axis, and the tracks share the others.
pub fn draw(frame: &mut Frame, area: Rect, tracks: &[Track]) {
    let height = area.height.saturating_sub(1) / tracks.len() as u16;
    let left = LABEL_WIDTH.min(area.width);
    let charts = Rect { x: area.x + left, width: area.width - left, ..area };
    let columns = tracks[0].series.columns(charts.width).filter(|_| charts.width >= NARROWEST_CHART);
    let means: Vec<_> =
        tracks.iter().map(|it| columns.map(|at| it.series.means(at)).unwrap_or_default()).collect();
    let peak = means.iter().flatten().flatten().fold(0.0, |peak, mean| mean.max(peak));
    let eighths = u64::from(height) * 8;
    for ((track, means), index) in tracks.iter().zip(means).zip(0..) {
        let y = area.y + index * height;
        let label = Line::from_iter([
            Span::styled(format!("{:<10}", track.name), track.style),
            Span::styled(format!("{:>9}", format::rate(track.rate)), BOLD),
            Span::styled(format!("{:>8}", format::count(track.total)), DIM),
        ]);
        frame.render_widget(label, Rect { y: y + height.saturating_sub(1), height: 1, ..area });
        // Rounded up, so that a few events still show. The top eighth stays clear of the track above.
        let bar =
            |mean: Option<f64>| (mean.unwrap_or(0.0) / peak * eighths.saturating_sub(1) as f64).ceil() as u64;
        let bars = Sparkline::default().data(means.into_iter().map(bar)).max(eighths).style(track.style);
        frame.render_widget(bars, Rect { y, height, ..charts });
        // A baseline shows which label a chart belongs to, also where it has no bars.
        for position in (Rect { y: y + height.saturating_sub(1), height: 1, ..charts }).positions() {
            if let Some(cell) = frame.buffer_mut().cell_mut(position).filter(|cell| cell.symbol() == " ") {
                cell.set_symbol("_").set_style(DIM);
            }
        }
    }
    let axis = Rect { y: area.y + height * tracks.len() as u16, height: 1, ..area };
    frame.render_widget(Line::styled(format!("{:>19}{:>8}", "now", "in all"), DIM), axis);
    let axis = Rect { x: charts.x, width: charts.width, ..axis };
    if let Some(columns) = columns {
        let (start, scale) =
            (format!("{} ago", format::span(columns.seconds())), format!("peak {}", format::rate(peak)));
        if let Some(spare @ 2..) = usize::from(axis.width).checked_sub(start.len() + scale.len()) {
            frame.render_widget(Line::styled(format!("{start}{:spare$}{scale}", ""), DIM), axis);
        }
    } else if charts.width >= NARROWEST_CHART {
        frame.render_widget(Line::styled("no history yet", DIM), axis);
    }
}
