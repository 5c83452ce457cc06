//! What the person has chosen to see, and the keys that change it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::cli::top::flags::Sort;
use crate::cli::top::reading::{GroupId, Request};

const SEARCH_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum View {
    #[default]
    Groups,
    Overrides,
    Quotas,
    Sinks,
    Flow,
    Workers,
}

pub const VIEWS: [View; 6] =
    [View::Groups, View::Overrides, View::Quotas, View::Sinks, View::Flow, View::Workers];

pub enum Effect {
    Draw,
    /// The workers must be asked for something else.
    Read,
    Quit,
}

#[derive(Default)]
pub struct State {
    pub view: View,
    pub sort: Sort,
    pub search: String,
    pub is_typing: bool,
    /// The selection follows its group as the order changes. With none, it is on the first row.
    selected: Option<GroupId>,
    pub opened: Option<GroupId>,
    /// The first line that is shown.
    pub scroll: usize,
    /// The groups in the order in which they were last drawn, and how many lines fitted.
    pub order: Vec<GroupId>,
    pub page: usize,
}

impl State {
    pub fn new(sort: Sort) -> Self {
        Self { sort, ..Self::default() }
    }

    pub fn request(&self) -> Request {
        let rows = if self.is_listing_groups() { self.page } else { 0 };
        let shown = self.order.iter().skip(self.scroll).take(rows).cloned().collect();
        Request { sort: self.sort, search: self.search.clone(), opened: self.opened.clone(), shown }
    }

    pub fn is_listing_groups(&self) -> bool {
        self.view == View::Groups && self.opened.is_none()
    }

    pub fn selected_row(&self) -> usize {
        self.order.iter().position(|id| Some(id) == self.selected.as_ref()).unwrap_or(0)
    }

    pub fn press(&mut self, KeyEvent { code, modifiers, .. }: KeyEvent) -> Effect {
        let page = self.page as isize;
        match code {
            KeyCode::Char('c') if modifiers.contains(KeyModifiers::CONTROL) => Effect::Quit,
            KeyCode::Char(_) if modifiers.contains(KeyModifiers::CONTROL) => Effect::Draw,
            KeyCode::Char(_) | KeyCode::Backspace | KeyCode::Enter if self.is_typing => {
                self.edit_search(code)
            }
            KeyCode::Char('q') => Effect::Quit,
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::PageUp => self.move_by(-page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.move_by(page),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            KeyCode::Tab | KeyCode::Right => self.show(VIEWS[(self.view as usize + 1) % VIEWS.len()]),
            KeyCode::BackTab | KeyCode::Left => {
                self.show(VIEWS[(self.view as usize + VIEWS.len() - 1) % VIEWS.len()])
            }
            KeyCode::Char(digit @ '1'..='6') => self.show(VIEWS[digit as usize - '1' as usize]),
            KeyCode::Char('s') if self.is_listing_groups() => {
                (self.sort, self.selected) = (self.sort.next(), None);
                Effect::Read
            }
            KeyCode::Char('/') => {
                self.show(View::Groups);
                self.is_typing = true;
                Effect::Draw
            }
            KeyCode::Enter if self.is_listing_groups() => {
                self.selected = self.order.get(self.selected_row()).cloned();
                (self.opened, self.scroll) = (self.selected.clone(), 0);
                Effect::Read
            }
            KeyCode::Esc if self.is_listing_groups() => {
                (self.search, self.is_typing, self.selected) = (String::new(), false, None);
                Effect::Read
            }
            KeyCode::Esc | KeyCode::Enter | KeyCode::Backspace => self.show(View::Groups),
            _ => Effect::Draw,
        }
    }

    fn edit_search(&mut self, code: KeyCode) -> Effect {
        match code {
            KeyCode::Char(letter) if self.search.len() < SEARCH_BYTES => self.search.push(letter),
            KeyCode::Backspace => _ = self.search.pop(),
            _ => self.is_typing = code != KeyCode::Enter,
        }
        self.selected = None;
        Effect::Read
    }

    fn show(&mut self, view: View) -> Effect {
        (self.view, self.opened, self.scroll, self.is_typing) = (view, None, 0, false);
        Effect::Draw
    }

    fn move_by(&mut self, lines: isize) -> Effect {
        if self.is_listing_groups() {
            let row = self.selected_row().saturating_add_signed(lines);
            self.selected = self.order.get(row).or(self.order.last()).cloned();
        } else {
            self.scroll = self.scroll.saturating_add_signed(lines);
        }
        Effect::Draw
    }
}
