//! SVG drawings, in which a user's words stay text.

use std::fmt::{Display, Write};
use std::path::Path;

use relama::Result;
use relama::io::{escape_xml, write_file};

pub struct Drawing {
    markup: String,
}

impl Drawing {
    /// A white page, whose `title` is for screen readers and tabs.
    pub fn new(width: f64, height: f64, title: &str) -> Self {
        let markup = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" \
             width=\"{width}\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"13\">\n\
             <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
            escape_xml(title)
        );
        Self { markup }
    }

    /// Adds an empty element, such as `path d="…"`, which has no text of the user's.
    pub fn shape(&mut self, element: impl Display) {
        let _ = writeln!(self.markup, "<{element}/>");
    }

    /// Adds a line of text whose `start`, `middle` or `end` is at this place.
    pub fn text(&mut self, [x, y]: [f64; 2], anchor: &str, text: impl Display) {
        let text = escape_xml(&text.to_string());
        let _ = writeln!(
            self.markup,
            "<text x=\"{x}\" y=\"{y}\" text-anchor=\"{anchor}\">{text}</text>"
        );
    }

    /// A failure leaves an existing file as it was.
    pub fn save(self, path: &Path) -> Result<()> {
        write_file(path, (self.markup + "</svg>\n").as_bytes())
    }
}
