package dev.tenon.system.faults.bank;

/** One row of the table {@code entry}: a transfer's change to one account. */
public record AccountEntry(long transfer, Account account, long amount) {}
