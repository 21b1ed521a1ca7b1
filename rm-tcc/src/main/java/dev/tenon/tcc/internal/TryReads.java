package dev.tenon.tcc.internal;

import dev.tenon.client.internal.ReadSink;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.jdbccommon.internal.table.UndoLogPresence;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;

/**
 * Passes the reads of one try on to its global transaction. Tenon's data sources report them, and a read of the fence
 * shows that the try's connection is from one. On a bare pool nobody sees its SQL, so it counts as reading everything.
 */
final class TryReads implements ReadSink {
    private final ReadSink transaction;
    private final long since;
    private volatile boolean reported;

    TryReads(ReadSink transaction, long since) {
        this.transaction = transaction;
        this.since = since;
    }

    @Override
    public void add(Wire.Read read) {
        if (read.getTable().getTable().equalsIgnoreCase(Fence.TABLE)) {
            reported = true;
        } else {
            transaction.add(read);
        }
    }

    /** Whether its reads come from a data source of Tenon's. */
    boolean areReported() {
        return reported;
    }

    /** Stands for all that a try on a bare pool may read. */
    static Wire.TableName everyTable(UndoLogPresence undoLog) {
        return Wire.TableName.newBuilder()
                .setDatabase(undoLog.identity())
                .setSchema(undoLog.schema())
                .build();
    }

    /** Call it after the try's local commit. */
    void finish(UndoLogPresence undoLog, LocalTransactions transactions) {
        if (reported || undoLog.isRuledOut()) {
            return;
        }
        if (undoLog.isDue()) {
            try {
                transactions.run(connection -> {
                    undoLog.look(new SqlRunner(connection));
                    return true;
                });
            } catch (SQLException | RuntimeException unknown) {
                // The try has committed, and the read below covers the doubt.
            }
        }
        if (!undoLog.isRuledOut()) {
            transaction.add(Wire.Read.newBuilder()
                    .setTable(everyTable(undoLog))
                    .setSince(since)
                    .build());
        }
    }
}
