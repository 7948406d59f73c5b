fn main() {
    let loan = framewise::Loan::<u32>::new();
    let mut escaped = None;
    // error: borrowed data escapes
    loan.try_with(|value| escaped = Some(value));
}
