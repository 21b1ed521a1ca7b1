package dev.tenon.jdbc;

import com.zaxxer.hikari.HikariDataSource;
import dev.tenon.client.Tenon;
import dev.tenon.client.Xid;

/** Joins global transactions, writes in each, and waits to be killed. */
final class DyingService {
    static final String READY = "committed locally";

    private DyingService() {}

    /** Takes the coordinator, the resource's name and its URL, then pairs of an xid and a write. */
    public static void main(String[] arguments) throws Exception {
        Tenon tenon = Cluster.connect(arguments[0]);
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(arguments[2]);
        pool.setMaximumPoolSize(2);
        TenonDataSource source = TenonDataSource.wrap(tenon, arguments[1], pool);
        for (int index = 3; index < arguments.length; index += 2) {
            String write = arguments[index + 1];
            tenon.join(Xid.parse(arguments[index]), () -> AccountSuite.autoCommit(source, write));
        }
        System.out.println(READY);
        System.in.read();
    }
}
