package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A WHERE clause.
 *
 * @param terms the conditions that AND joins at the top
 * @param equalities the constant that a column must equal, by the column's name in lower case
 * @param isSelfContained whether it depends on nothing but the row and constants
 */
public record WhereClause(
        TokenSpan span, List<TokenSpan> terms, Map<String, TokenSpan> equalities, boolean isSelfContained) {
    static WhereClause parse(TokenSpan span) {
        List<TokenSpan> terms = terms(span);
        Map<String, TokenSpan> equalities = new HashMap<>();
        for (TokenSpan term : terms) {
            int sign = term.find(term.from(), "=");
            noteEquality(term.before(sign), term.after(sign + 1), equalities);
            noteEquality(term.after(sign + 1), term.before(sign), equalities);
        }
        boolean selfContained = !span.hasSubquery()
                && !Volatility.usesClock(span)
                && !Volatility.isRandom(span)
                && ReferencedNames.of(span).calls().stream().allMatch(ReferencedNames::isImplicit);
        return new WhereClause(span, terms, equalities, selfContained);
    }

    public @Nullable TokenSpan constantFor(String column) {
        return equalities.get(column.toLowerCase(Locale.ROOT));
    }

    /** The conditions that AND joins at the top. */
    static List<TokenSpan> terms(TokenSpan span) {
        List<TokenSpan> terms = new ArrayList<>();
        collectTerms(span, terms);
        return terms;
    }

    private static void collectTerms(TokenSpan span, List<TokenSpan> terms) {
        if (span.isEmpty()) {
            return;
        }
        if (span.isBracketed() && !span.isQuery()) {
            collectTerms(span.inside(span.from()), terms);
            return;
        }
        List<TokenSpan> parts = splitAtAnd(span);
        if (parts.size() == 1) {
            terms.add(span);
        } else {
            parts.forEach(part -> collectTerms(part, terms));
        }
    }

    private static List<TokenSpan> splitAtAnd(TokenSpan span) {
        String pipes = span.syntax().has(Syntax.Feature.PIPES_AS_OR) ? "||" : "OR";
        if (span.find(span.from(), "OR", "XOR", pipes, ":=", "CASE") < span.to()) {
            return List.of(span);
        }
        List<TokenSpan> parts = new ArrayList<>();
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

    private static void noteEquality(TokenSpan column, TokenSpan value, Map<String, TokenSpan> equalities) {
        List<String> path = value.isConstant() ? column.asPath() : List.of();
        if (!path.isEmpty()) {
            equalities.put(QualifiedName.of(path).name().toLowerCase(Locale.ROOT), value);
        }
    }
}
