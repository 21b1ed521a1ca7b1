package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A WHERE clause.
 *
 * @param terms the conditions that AND joins at the top
 * @param equalities the constant that a column must equal, by the column's name in lower case
 * @param plain whether it depends on nothing but the row and constants
 */
public record Filter(Span span, List<Span> terms, Map<String, Span> equalities, boolean plain) {
    static Filter parse(Span span) {
        List<Span> terms = new ArrayList<>();
        collectTerms(span, terms);
        Map<String, Span> equalities = new HashMap<>();
        for (Span term : terms) {
            int sign = term.find(term.from(), "=");
            noteEquality(term.before(sign), term.after(sign + 1), equalities);
            noteEquality(term.after(sign + 1), term.before(sign), equalities);
        }
        boolean plain = !span.hasSubquery()
                && !Volatility.usesClock(span)
                && !Volatility.isRandom(span)
                && Mentions.of(span).calls().stream().allMatch(Mentions::isImplicit);
        return new Filter(span, terms, equalities, plain);
    }

    private static void collectTerms(Span span, List<Span> terms) {
        if (span.isEmpty()) {
            return;
        }
        if (span.isBracketed() && !span.isQuery()) {
            collectTerms(span.inside(span.from()), terms);
            return;
        }
        List<Span> parts = splitAtAnd(span);
        if (parts.size() == 1) {
            terms.add(span);
        } else {
            parts.forEach(part -> collectTerms(part, terms));
        }
    }

    private static List<Span> splitAtAnd(Span span) {
        if (span.find(span.from(), "OR", "XOR", "||", ":=", "CASE") < span.to()) {
            return List.of(span);
        }
        List<Span> parts = new ArrayList<>();
        int start = span.from();
        int betweens = 0;
        for (int i = start; i < span.to(); i = span.next(i)) {
            if (span.is(i, "BETWEEN")) {
                betweens++;
            } else if (span.is(i, "AND") && betweens > 0) {
                betweens--;
            } else if (span.is(i, "AND")) {
                parts.add(span.part(start, i));
                start = i + 1;
            }
        }
        parts.add(span.after(start));
        return parts;
    }

    private static void noteEquality(Span column, Span value, Map<String, Span> equalities) {
        if (value.isConstant() && column.token(column.from()).isName()) {
            List<String> path = column.path(column.from());
            if (column.size() == 2 * path.size() - 1) {
                equalities.put(path.get(path.size() - 1).toLowerCase(Locale.ROOT), value);
            }
        }
    }
}
