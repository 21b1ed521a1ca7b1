package dev.tenon.system.faults.bank;

import java.util.ArrayList;
import java.util.List;

/**
 * One row of the table {@code account}.
 *
 * @param database which of the two databases holds it
 */
public record Account(int database, int id) {
    public static final int DATABASES = 2;
    public static final long OPENING_BALANCE = 1_000_000;

    /** Few enough that transfers meet on the same rows all the time. */
    static final int PER_BOOK = 40;

    /** Each way of writing has accounts of its own, because a write that takes no global lock would park an undo. */
    enum Book {
        UNDO_LOG,
        INBOX,
        KAFKA_LOOP
    }

    static Account in(int database, Book book, int number) {
        return new Account(database, book.ordinal() * PER_BOOK + number);
    }

    public static List<Account> allIn(int database) {
        List<Account> accounts = new ArrayList<>();
        for (int id = 0; id < Book.values().length * PER_BOOK; id++) {
            accounts.add(new Account(database, id));
        }
        return accounts;
    }
}
