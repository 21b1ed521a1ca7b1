package dev.tenon.system.faults.bank;

/**
 * The body of a transfer's message.
 *
 * @param turn the paying account's count of entries after the debit. The row stays locked until the decision, so turns
 *     rise in the order of the decisions.
 */
public record TransferMessage(long transfer, long turn) {
    public static TransferMessage parse(String text) {
        String[] fields = text.split(" ", -1);
        return new TransferMessage(Long.parseLong(fields[0]), Long.parseLong(fields[1]));
    }

    String text() {
        return transfer + " " + turn;
    }
}
