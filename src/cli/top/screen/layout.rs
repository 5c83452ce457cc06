//! Places the parts of the screen. A small one loses the charts first, and the table last.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};

use super::chart::{self, Track};
use super::state::{State, View};
use super::style::{DIM, SELECTED, wrapped};
use super::{bars, detail, views};
use crate::cli::top::fleet::Fleet;
use crate::cli::top::sum;

/// The part of the screen that is still free, which fills from the top.
struct Page<'a, 'b> {
    frame: &'a mut Frame<'b>,
    free: Rect,
    height: u16,
}

pub fn draw(frame: &mut Frame, fleet: &Fleet, state: &mut State) {
    let whole = frame.area();
    let free = whole.inner(Margin::new(u16::from(whole.width >= 60), 0));
    let (mut page, width) = (Page { frame, free, height: whole.height }, usize::from(free.width));
    if page.height >= 6 || (state.is_typing && page.height > 0) {
        page.free.height = page.free.height.saturating_sub(1);
        page.frame.render_widget(bars::keys(state, width), Rect { y: page.free.bottom(), height: 1, ..free });
    }
    page.line(bars::title(fleet, width, !page.has_charts()));
    page.gap();

    let groups = sum::groups::sum(fleet, state.sort, &state.search);
    let alerts = bars::alerts(fleet, width, usize::from(page.height / 6).max(1));
    if let Some(id) = &state.opened {
        let Some(group) = groups.iter().find(|group| group.id == *id) else {
            page.section(alerts);
            return page
                .scrolled(wrapped("No worker that answers has this group now.", 0, width, DIM), state);
        };
        page.line(detail::title(group, width));
        page.charts(&detail::tracks(fleet, group));
        page.section(alerts);
        return page.scrolled(detail::lines(fleet, group, width), state);
    }

    if fleet.readings().count() > 0 {
        page.charts(&bars::traffic(fleet));
    }
    page.section(alerts);
    if page.height >= 8 {
        page.section(vec![bars::tabs(fleet, state.view, width)]);
    }
    let view = if fleet.readings().count() > 0 { state.view } else { View::Workers };
    let grid = match view {
        View::Groups => views::groups(&groups, state.sort, &state.search),
        View::Overrides => views::overrides(fleet),
        View::Quotas => views::quotas(fleet),
        View::Sinks => views::sinks(fleet),
        View::Flow => views::flow(fleet),
        View::Workers => views::workers(fleet),
    };
    let (headings, mut lines) = grid.lines(width);
    if !grid.rows.is_empty() && page.free.height > 1 {
        page.line(headings);
    }
    state.order = groups.into_iter().map(|group| group.id).collect();
    if view == View::Groups && !state.order.is_empty() {
        let row = state.selected_row();
        lines[row] = Line::from_iter(lines[row].iter().map(|span| Span::raw(span.content.to_string())))
            .style(SELECTED);
        state.scroll = state.scroll.max((row + 1).saturating_sub(page.free.height.into())).min(row);
    }
    page.scrolled(lines, state);
}

impl Page<'_, '_> {
    fn take(&mut self, lines: u16) -> Rect {
        let taken = Rect { height: lines.min(self.free.height), ..self.free };
        self.free = Rect { y: taken.bottom(), height: self.free.height - taken.height, ..self.free };
        taken
    }

    fn line(&mut self, line: Line) {
        let area = self.take(1);
        self.frame.render_widget(line, area);
    }

    fn gap(&mut self) {
        self.take(u16::from(self.height >= 20));
    }

    fn section(&mut self, lines: Vec<Line>) {
        if !lines.is_empty() {
            lines.into_iter().for_each(|line| self.line(line));
            self.gap();
        }
    }

    fn has_charts(&self) -> bool {
        self.height >= 14
    }

    fn charts(&mut self, tracks: &[Track]) {
        if self.has_charts() {
            let count = tracks.len() as u16;
            let area = self.take((self.height / 4 / count).clamp(1, 4) * count + 1);
            chart::draw(self.frame, area, tracks);
            self.gap();
        }
    }

    fn scrolled(&mut self, lines: Vec<Line>, state: &mut State) {
        state.page = self.free.height.into();
        state.scroll = state.scroll.min(lines.len().saturating_sub(state.page));
        lines.into_iter().skip(state.scroll).take(state.page).for_each(|line| self.line(line));
    }
}
