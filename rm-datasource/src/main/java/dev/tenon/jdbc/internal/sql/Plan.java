package dev.tenon.jdbc.internal.sql;

import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one SQL string may do, as far as its text tells. Immutable, so it is shared between connections. */
public sealed interface Plan {
    /** The routines and views through which it could write unseen. */
    default ReferencedNames referencedNames() {
        return ReferencedNames.NONE;
    }

    /** A query. It may lock rows in a place where Tenon does not look for their keys. */
    record Read(ReferencedNames referencedNames, boolean mayLock) implements Plan {
        public Read(ReferencedNames referencedNames) {
            this(referencedNames, false);
        }
    }

    /** A text that is no single query or write. What it may read and write is found from the names in it. */
    sealed interface Irregular extends Plan {}

    /** Several statements, of which at least one writes or locks rows. */
    record Script(List<TokenSpan> statements) implements Irregular {}

    /** It creates or drops a table that should be a temporary one. */
    record TemporaryTable(
            ReferencedNames referencedNames,
            QualifiedName table,
            boolean creates,
            boolean saysTemporary,
            boolean mayCommit)
            implements Irregular {}

    /**
     * A statement with writes inside its WITH clause.
     *
     * @param start the keywords before the first expression
     * @param mainWrite null if the main statement is a query
     */
    record WithWrites(
            ReferencedNames referencedNames,
            TokenSpan all,
            TokenSpan start,
            List<Expression> expressions,
            TokenSpan main,
            @Nullable Write mainWrite)
            implements Write, Irregular {
        /** One of the WITH clause. A query has no write. */
        public record Expression(TokenSpan all, @Nullable Write write) {
            public TokenSpan name() {
                return all.before(all.from() + 1);
            }
        }

        @Override
        public boolean returnsRows() {
            return mainWrite == null || mainWrite.returnsRows();
        }

        public List<Write> writes() {
            return Stream.concat(expressions.stream().map(Expression::write), Stream.of(mainWrite))
                    .filter(Objects::nonNull)
                    .toList();
        }

        /** The table of one of its {@link #writes}. */
        public static TableRef target(Write write) {
            return write instanceof Insert insert
                    ? insert.table()
                    : ((Modify) write).tables().get(0);
        }
    }

    /** It may change how later statements are read, or which tables their names mean. */
    record Setting(ReferencedNames referencedNames, boolean mayCommit) implements Plan {}

    /** Transaction control written as SQL. */
    record Control(Command command, String savepoint, boolean chain) implements Plan {
        public enum Command {
            BEGIN,
            COMMIT,
            ROLLBACK,
            SAVEPOINT,
            ROLLBACK_TO,
            RELEASE,
            AUTO_COMMIT_ON,
            AUTO_COMMIT_OFF
        }

        public boolean endsTransactionOrBeginsOne() {
            return switch (command) {
                case BEGIN, COMMIT, ROLLBACK, AUTO_COMMIT_ON -> true;
                case SAVEPOINT, ROLLBACK_TO, RELEASE, AUTO_COMMIT_OFF -> false;
            };
        }
    }

    record Refused(String subject, String cause, String wayOut) implements Irregular {
        public StatementRefusedException refusal() {
            return new StatementRefusedException(subject, cause, wayOut);
        }
    }

    /** A plan that Tenon runs itself, in place of the application's statement. */
    sealed interface Captured extends Plan {
        TokenSpan all();

        boolean returnsRows();
    }

    /** A statement that changes rows. */
    sealed interface Write extends Captured {}

    /**
     * A SELECT with FOR UPDATE or one of its relatives.
     *
     * @param columnsEnd the index after the select list
     * @param source from the keyword FROM to the end of the filter
     * @param grouped whether a result row may stand for several rows of a table
     */
    record LockingRead(
            ReferencedNames referencedNames,
            TokenSpan all,
            TokenSpan with,
            int columnsEnd,
            TokenSpan source,
            TokenSpan lock,
            List<TableRef> tables,
            boolean grouped)
            implements Captured {
        @Override
        public boolean returnsRows() {
            return true;
        }
    }

    /**
     * An UPDATE or a DELETE.
     *
     * @param sources the lists of table references, without their keywords
     * @param deleted the names or aliases to delete from; empty for the first table
     * @param head all that comes before WHERE
     * @param tail all that comes after the filter
     * @param orderAndLimit ORDER BY and LIMIT
     */
    record Modify(
            ReferencedNames referencedNames,
            TokenSpan all,
            boolean delete,
            boolean ignore,
            TokenSpan with,
            List<TokenSpan> sources,
            List<TableRef> tables,
            List<QualifiedName> deleted,
            List<Assignment> assignments,
            TokenSpan head,
            WhereClause filter,
            TokenSpan tail,
            TokenSpan orderAndLimit,
            boolean limited,
            boolean returnsRows)
            implements Write {
        public String verb() {
            return delete ? "DELETE" : "UPDATE";
        }

        public boolean joined() {
            return tables.size() > 1;
        }
    }

    /**
     * An INSERT, a REPLACE or a MERGE.
     *
     * @param head all that comes before the column list
     * @param columns empty if none are listed
     * @param rows the values, unless they come from {@code query}
     * @param tail all that comes after the rows or the query
     * @param assignments what happens to a row that exists
     * @param condition the filter on those assignments; if empty, it lies at their end
     */
    record Insert(
            ReferencedNames referencedNames,
            TokenSpan all,
            Mode mode,
            boolean ignore,
            TableRef table,
            TokenSpan head,
            List<String> columns,
            List<String> mergeKey,
            List<List<TokenSpan>> rows,
            TokenSpan query,
            TokenSpan tail,
            List<Assignment> assignments,
            TokenSpan condition,
            boolean returnsRows)
            implements Write {
        public enum Mode {
            INSERT,
            UPSERT,
            REPLACE,
            MERGE_BY_KEY,
            MERGE_USING
        }
    }
}
