fn main() {
    let loan = framewise::Loan::<u32>::new();
    // error: lifetime may not live long enough
    let _future = loan.with(|value| async move {
        framewise::yield_frame().await;
        *value += 1;
    });
}
