package dev.tenon.jdbc.internal.sql;

import java.util.Locale;
import java.util.Set;

/** Tells what a write leaves in its session that no rollback takes back: variables, and the last number drawn. */
public final class SessionEffects {
    private static final Set<String> LAST_NUMBER_VARIABLES = Set.of("IDENTITY", "LAST_INSERT_ID");

    private SessionEffects() {}

    /** Whether a second run could read what the first one has left, in place of what the application had there. */
    public static boolean areReadBy(Plan.Write plan) {
        TokenSpan all = plan.all();
        boolean assigns = false;
        boolean readsVariable = false;
        boolean readsNumber = false;
        boolean setsNumber = plan instanceof Plan.Insert;
        for (int i = all.from(); i < all.to(); i++) {
            if (all.token(i).kind() == SqlToken.Kind.VARIABLE) {
                readsVariable |= !all.is(i + 1, ":=");
                readsNumber |= holdsLastNumber(all.part(i, i + 1).text());
            }
            switch (all.word(i)) {
                case ":=" -> assigns = true;
                case "LAST_INSERT_ID" -> {
                    boolean hasNoArgument = all.is(i + 1, "(", ")");
                    readsNumber |= hasNoArgument;
                    setsNumber |= !hasNoArgument;
                }
                case "LASTVAL", "CURRVAL", "IDENTITY", "SCOPE_IDENTITY" -> readsNumber |= all.is(i + 1, "(");
                case "PREVIOUS", "CURRENT" -> readsNumber |= all.is(i + 1, "VALUE", "FOR");
                case "DEFAULT" -> setsNumber = true;
                default -> {}
            }
        }
        return (assigns && readsVariable) || (readsNumber && (setsNumber || Volatility.isFresh(all)));
    }

    private static boolean holdsLastNumber(String variable) {
        String name = variable.substring(Math.max(variable.lastIndexOf('@'), variable.lastIndexOf('.')) + 1);
        return variable.startsWith("@@") && LAST_NUMBER_VARIABLES.contains(name.toUpperCase(Locale.ROOT));
    }
}
