// Panics in the way that the first byte of its standard input chooses.
use std::io::Read;
use std::panic::{catch_unwind, resume_unwind, set_hook};
use std::{process, thread};

struct Syntax;

#[inline(never)]
fn fields(text: &[u8]) -> u8 {
    let first = text.get(1).unwrap(); // first
    let second = text.get(2).unwrap(); // second
    first ^ second
}

#[inline(never)]
fn last(text: &[u8]) -> u8 {
    text[text.len()] // index
}

#[inline(never)]
fn names(count: usize) -> usize {
    let mut all = Vec::<u64>::with_capacity(count);
    all.push(1);
    all.as_ptr() as usize
}

#[inline(never)]
fn values(count: usize) -> usize {
    let mut all = Vec::<u64>::with_capacity(count);
    all.push(2);
    all.as_ptr() as usize
}

fn main() {
    let mut text = Vec::new();
    std::io::stdin().read_to_end(&mut text).unwrap();
    let huge = usize::MAX - text.len();
    match text.first().copied().unwrap_or(0) {
        b'u' => println!("{}", fields(&text)),
        b'i' => println!("{}", last(&text)),
        b'n' => println!("{}", names(huge)),
        b'v' => println!("{}", values(huge)),
        b't' => println!("{}", thread::spawn(move || last(&text)).join().is_ok()),
        b'j' => println!("{}", thread::spawn(move || last(&text)).join().unwrap()),
        b'r' => resume_unwind(catch_unwind(|| last(&text)).unwrap_err()),
        b'h' => {
            set_hook(Box::new(|_| process::exit(1)));
            println!("{}", last(&text));
        }
        b'p' => {
            let jobs: Vec<Box<dyn Fn() -> u8 + Send>> = vec![Box::new(|| 0), Box::new(move || last(&text))];
            let work = move || jobs.iter().filter(|job| catch_unwind(std::panic::AssertUnwindSafe(|| job())).is_ok()).count();
            println!("{}", thread::spawn(work).join().unwrap());
        }
        // None of these is a bug, unless panics abort.
        b'C' => println!("{}", catch_unwind(|| panic!("syntax error")).is_ok()),
        b'I' => println!("{}", catch_unwind(|| last(&text)).is_ok()),
        b'T' => println!("{}", thread::spawn(|| catch_unwind(|| std::panic::panic_any(Syntax)).is_ok()).join().unwrap()),
        b'S' => println!("{}", thread::spawn(|| catch_unwind(|| panic!("syntax error")).is_ok()).join().unwrap()),
        b'X' => process::exit(catch_unwind(|| panic!("syntax error")).unwrap_or(101)),
        b'E' => {
            eprintln!("{}", String::from_utf8_lossy(&text[1..]));
            process::exit(101);
        }
        _ => {}
    }
}
