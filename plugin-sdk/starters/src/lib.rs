//! The projects that `weir plugin new` writes.
//!
//! A project is four folders of `files/` laid together: `common`, `kinds/KIND`, `LANGUAGE/common`
//! and `LANGUAGE/KIND`. A final `.in` is dropped from a file's name, so that tools leave the file
//! alone until then, and `{{name}}` and `{{kind}}` in its text are filled in.

/// Each file's path under `files/`, and its text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// Each language, and the one file that holds the author's code.
pub const LANGUAGES: [(&str, &str); 4] =
    [("rust", "src/lib.rs"), ("c", "plugin.c"), ("js", "plugin.js"), ("python", "plugin.py")];

/// The kinds of plugin.
pub const KINDS: [&str; 3] = ["pattern", "filter", "decoder"];

/// A file of a project.
#[derive(Debug)]
pub struct File {
    /// Its path within the project.
    pub path: &'static str,
    /// Its content.
    pub text: String,
}

impl File {
    /// Whether it is a script, to be made executable.
    pub fn is_script(&self) -> bool {
        self.path.ends_with(".sh")
    }
}

/// The files of a project in one of [`LANGUAGES`] and of one of [`KINDS`].
pub fn project(name: &str, language: &str, kind: &str) -> Vec<File> {
    let folders = [
        "common/".to_owned(),
        format!("kinds/{kind}/"),
        format!("{language}/common/"),
        format!("{language}/{kind}/"),
    ];
    let file = |(path, text): &(&'static str, &str)| {
        let path = folders.iter().find_map(|folder| path.strip_prefix(folder.as_str()))?;
        let text = text.replace("{{name}}", name).replace("{{kind}}", kind);
        Some(File { path: path.strip_suffix(".in").unwrap_or(path), text })
    };
    FILES.iter().filter_map(file).collect()
}
