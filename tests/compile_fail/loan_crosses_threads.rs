fn main() {
    let loan = framewise::Loan::<u32>::new();
    // error: cannot be sent between threads
    std::thread::spawn(move || loan.with(|value| *value));
}
