//! Writes a recording in the Chrome trace event format.

use std::fmt::{self, Write as _};
use std::io::{self, BufWriter, Write};

use crate::base::label::Label;
use crate::base::name::Name;
use crate::base::{Line, NEVER, Nanos};
use crate::policy::TickKind;
use crate::report::recorder::{Event, What, Worker};

const EXECUTOR_TRACK: usize = 1;
/// A deadline usually lies outside its tick, so it cannot nest on the executor's track.
const DEADLINE_TRACK: usize = 2;
const FIRST_WORKER_TRACK: usize = 3;

pub(crate) fn write(mut events: Vec<Event>, out: impl Write) -> io::Result<()> {
    // A parent must come before the slices inside it, even where a coarse clock makes them equal.
    let is_tick = |event: &Event| matches!(event.what, What::Tick { .. });
    for tick in events.split_inclusive_mut(is_tick) {
        if tick.last().is_some_and(is_tick) {
            tick.rotate_right(1);
        }
    }
    let origin = events.iter().map(|event| event.start).min().unwrap_or(0);

    let mut trace = Trace { out: BufWriter::new(out), origin, workers: Vec::new() };
    trace.out.write_all(
        br#"{"displayTimeUnit":"ns","traceEvents":[
{"ph":"M","pid":1,"name":"process_name","args":{"name":"framewise"}}"#,
    )?;
    trace.track(EXECUTOR_TRACK, "executor")?;
    trace.track(DEADLINE_TRACK, "deadlines")?;
    events.iter().try_for_each(|event| trace.event(event))?;
    trace.out.write_all(b"\n]}\n")?;
    trace.out.flush()
}

struct Trace<W: Write> {
    out: BufWriter<W>,
    origin: Nanos,
    workers: Vec<Worker>,
}

impl<W: Write> Trace<W> {
    fn track(&mut self, track: usize, name: &str) -> io::Result<()> {
        let name = Json(name);
        write!(
            self.out,
            ",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{track},\"name\":\"thread_name\",\"args\":{{\"name\":{name}}}}}"
        )
    }

    fn slice(
        &mut self,
        event: &Event,
        track: usize,
        category: &str,
        name: &str,
        args: fmt::Arguments<'_>,
    ) -> io::Result<()> {
        write!(
            self.out,
            ",\n{{\"ph\":\"X\",\"pid\":1,\"tid\":{track},\"cat\":\"{category}\",\"name\":{},\"ts\":{},\"dur\":{},\"args\":{{{args}}}}}",
            Json(name),
            Micros(event.start - self.origin),
            Micros(event.end.saturating_sub(event.start)),
        )
    }

    fn event(&mut self, event: &Event) -> io::Result<()> {
        match &event.what {
            &What::Tick { kind, frame, deadline, deferred } => {
                let name = match kind {
                    TickKind::Frame => format!("frame {frame}"),
                    TickKind::Resume => format!("frame {frame} resumed"),
                    TickKind::Phase => format!("frame {frame} phase"),
                    TickKind::Flush => "flush".to_owned(),
                };
                let overrun = Micros(event.end.saturating_sub(deadline));
                self.slice(
                    event,
                    EXECUTOR_TRACK,
                    "tick",
                    &name,
                    format_args!(
                        "\"frame\":{frame},\"overrun_us\":{overrun},\"deferred\":{deferred}"
                    ),
                )?;
                if deadline == NEVER {
                    return Ok(());
                }
                write!(
                    self.out,
                    ",\n{{\"ph\":\"i\",\"s\":\"t\",\"pid\":1,\"tid\":{DEADLINE_TRACK},\"cat\":\"deadline\",\"name\":\"{}\",\"ts\":{},\"args\":{{\"frame\":{frame}}}}}",
                    if event.end > deadline { "missed deadline" } else { "deadline" },
                    Micros(deadline.saturating_sub(self.origin)),
                )
            }
            What::Turn { name, label, spawned_at, resumed_at } => {
                let (spawned, resumed) = (place(spawned_at), place(resumed_at));
                let (spawned, resumed) = (Json(&spawned), Json(&resumed));
                let label = label.as_ref().map(Label::text);
                let labelled =
                    label.map_or_else(String::new, |it| format!(",\"label\":{}", Json(it)));
                self.slice(
                    event,
                    EXECUTOR_TRACK,
                    "turn",
                    title(name, label.unwrap_or(spawned.0)),
                    format_args!("\"spawned_at\":{spawned},\"resumed_at\":{resumed}{labelled}"),
                )
            }
            What::Job { name, spawned_at, worker } => {
                let known = self.workers.iter().position(|known| known == worker);
                let track = FIRST_WORKER_TRACK + known.unwrap_or(self.workers.len());
                if known.is_none() {
                    self.workers.push(worker.clone());
                    self.track(track, &worker.name())?;
                }
                let spawned = place(spawned_at);
                self.slice(
                    event,
                    track,
                    "job",
                    title(name, &spawned),
                    format_args!("\"spawned_at\":{}", Json(&spawned)),
                )
            }
        }
    }
}

fn place(line: Line) -> String {
    format!("{}:{}", line.file(), line.line())
}

fn title<'a>(name: &'a Name, otherwise: &'a str) -> &'a str {
    name.get().filter(|name| !name.is_empty()).unwrap_or(otherwise)
}

/// Nanoseconds, as the format's microseconds.
struct Micros(Nanos);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1_000, self.0 % 1_000)
    }
}

/// Any text, as a JSON string.
struct Json<'a>(&'a str);

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                // The last three matter where a trace is pasted into a page's script.
                '\0'..='\x1f' | '<' | '\u{2028}' | '\u{2029}' => {
                    write!(f, "\\u{:04x}", u32::from(c))?
                }
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}
