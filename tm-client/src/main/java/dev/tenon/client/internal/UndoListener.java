package dev.tenon.client.internal;

import dev.tenon.proto.internal.Wire;
import java.util.List;

/** Hears of undos in the schemas that this client reads, whichever instance did them, so that it can clear a cache. */
public interface UndoListener {
    /**
     * Runs on a worker thread. The rollback's caller waits briefly for it.
     *
     * @param tables in each, an empty part stands for any; after a new connection, all is unknown
     */
    void undone(List<Wire.TableName> tables);
}
