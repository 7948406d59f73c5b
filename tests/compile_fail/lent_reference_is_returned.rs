fn main() {
    let loan = framewise::Loan::<u32>::new();
    loan.lend(&mut 0, || {
        // error: lifetime may not live long enough
        let _escaped = loan.with(|value| value);
    });
}
