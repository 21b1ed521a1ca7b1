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
    public static final int PER_ROUTE = 40;

    /** Each route has accounts of its own, because only an operator can settle an undo that another mode's write parks. */
    @SuppressWarnings("EnumOrdinal") // The numbers last for one run.
    static Account of(int database, Transfer.Route route, int number) {
        return new Account(database, route.ordinal() * PER_ROUTE + number);
    }

    /** One of the accounts that transfers debit, and write with an undo log. Their ids start at zero. */
    public static Account paying(int database, int number) {
        return of(database, Transfer.Route.UNDO_LOG, number);
    }

    public static List<Account> allIn(int database) {
        List<Account> accounts = new ArrayList<>();
        for (int id = 0; id < Transfer.Route.values().length * PER_ROUTE; id++) {
            accounts.add(new Account(database, id));
        }
        return accounts;
    }
}
