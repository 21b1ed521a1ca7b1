package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.ChangeCollector;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What ON DUPLICATE KEY UPDATE does to keys. */
final class UpsertKeyChanges {
    private final Table table;
    /** The columns that take the value of the row that was offered. */
    private final Set<Integer> offered = new HashSet<>();
    /** The columns that take a value which only the statement knows. */
    private final Set<Integer> computed = new HashSet<>();

    /** Refuses an upsert that gives a row a key by which it could not be found. */
    UpsertKeyChanges(MappedInsert insertion) throws StatementRefusedException {
        table = insertion.table();
        TokenSpan tail = insertion.plan().tail();
        String alias = tail.startsWith("AS") ? tail.name(tail.from() + 1) : "";
        for (Assignment assignment : insertion.plan().assignments()) {
            int column = table.position(assignment.lastName());
            TokenSpan value = assignment.value();
            String function =
                    value.size() > 3 && value.after(value.from() + 1).isBracketed() ? value.word(value.from()) : "";
            List<String> path = (function.isEmpty() ? value : value.inside(value.from() + 1)).asPath();
            boolean sameColumn = !path.isEmpty() && table.position(path.get(path.size() - 1)) == column;
            String qualifier = path.size() > 1 ? path.get(path.size() - 2) : "";
            if (sameColumn
                    && (function.startsWith("VALUE")
                            || (function.isEmpty() && !alias.isEmpty() && qualifier.equals(alias)))) {
                offered.add(column);
            } else if (!sameColumn
                    || !(function.isEmpty() || function.equals("LAST_INSERT_ID"))
                    || !(qualifier.isEmpty() || qualifier.equals(table.name().name()))) {
                computed.add(column);
            }
        }
        for (int column : table.keyColumns()) {
            if (computed.contains(column)) {
                throw ChangeCollector.unforeseenKeyChange(table, column);
            }
        }
    }

    /**
     * The new values of the columns that move rows. Where they are not known, the statement is refused if it does
     * change them.
     *
     * @param candidate the row that is sure to be merged into this one, if there is such a row
     */
    Map<Integer, @Nullable ByteString> moves(@Nullable RowImage candidate) {
        Map<Integer, @Nullable ByteString> moves = new HashMap<>();
        for (int column : offered) {
            if (candidate != null && candidate.value(column) != null && ChangeCollector.movesRows(table, column)) {
                moves.put(column, candidate.value(column));
            }
        }
        return moves;
    }

    /** Whether a row may end up with none of the unique values that it was inserted with. */
    boolean movesUniqueValues() {
        boolean several = table.uniques().size() > 1;
        return table.uniques().stream()
                .flatMap(key -> key.columns().stream())
                .anyMatch(column -> computed.contains(column) || (several && offered.contains(column)));
    }
}
