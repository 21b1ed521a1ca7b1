package dev.tenon.jdbc;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/** Makes up a join over the tables of {@link ShopSuite}, whose result the data decides. */
final class RandomJoin {
    private static final Map<String, List<String>> COLUMNS = Map.of(
            "region", List.of("id", "name"),
            "customer", List.of("id", "name", "region_id", "balance"),
            "purchase", List.of("id", "customer_id", "state", "amount"),
            "item", List.of("id", "purchase_id", "sku"),
            "product", List.of("sku", "price"));

    private static final Map<String, List<String>> CONDITIONS = Map.of(
            "region", List.of("id = 1", "name = 'south'", "id IS NULL", "name > 'o'"),
            "customer",
                    List.of("id = 1", "id = 3", "name = 'bo'", "balance < 200", "id IS NULL", "region_id IN (1, 3)"),
            "purchase", List.of("id = 10", "id = 20", "state = 'new'", "amount < 8", "id IS NULL", "customer_id = 1"),
            "item", List.of("id = 100", "id = 201", "purchase_id = 10", "sku <> 'b'", "id IS NULL"),
            "product", List.of("sku = 'a'", "price < 9", "sku IS NULL"));

    /** Two tables, each with the column that joins it to the other. */
    private static final List<List<String>> EDGES = Stream.of(
                    "customer region_id region id",
                    "purchase customer_id customer id",
                    "item purchase_id purchase id",
                    "item sku product sku",
                    "product price customer id",
                    "purchase customer_id purchase customer_id")
            .map(edge -> List.of(edge.split(" ", -1)))
            .flatMap(edge -> Stream.of(edge, List.of(edge.get(2), edge.get(3), edge.get(0), edge.get(1))))
            .toList();

    private final Random random;
    private final List<String> tables = new ArrayList<>();

    private RandomJoin(Random random) {
        this.random = random;
    }

    static String next(Random random) {
        return new RandomJoin(random).query();
    }

    private String query() {
        tables.add(any(EDGES).get(0));
        StringBuilder rest = new StringBuilder(" FROM " + tables.get(0) + " t0");
        for (int joins = 1 + random.nextInt(3); joins > 0; joins--) {
            rest.append(join());
        }
        for (int terms = random.nextInt(3), i = 0; i < terms; i++) {
            rest.append(i == 0 ? " WHERE " : random.nextInt(6) == 0 ? " OR " : " AND ")
                    .append(condition(i == 0 ? 0 : anyTable()));
        }
        List<String> items = new ArrayList<>();
        for (int table = 0; table < tables.size(); table++) {
            for (String column : COLUMNS.getOrDefault(tables.get(table), List.of())) {
                if (random.nextInt(3) > 0 || items.isEmpty()) {
                    items.add("t" + table + "." + column);
                }
            }
        }
        if (random.nextInt(3) == 0) {
            // Rows that tie look alike, so the limit leaves the database no choice.
            Collections.shuffle(items, random);
            rest.append(" ORDER BY ").append(String.join(", ", items));
            rest.append(" LIMIT ").append(1 + random.nextInt(3)).append(random.nextBoolean() ? " OFFSET 1" : "");
        }
        return "SELECT " + (random.nextInt(8) == 0 ? "DISTINCT " : "") + String.join(", ", items) + rest;
    }

    private String join() {
        int parent = anyTable();
        List<String> edge = any(EDGES.stream()
                .filter(one -> one.get(0).equals(tables.get(parent)))
                .toList());
        String alias = "t" + tables.size();
        tables.add(edge.get(2));
        return any(List.of(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN "))
                + edge.get(2) + " " + alias
                + " ON " + alias + "." + edge.get(3) + " = t" + parent + "." + edge.get(1)
                + (random.nextInt(4) == 0 ? " AND " + condition(anyTable()) : "");
    }

    private String condition(int table) {
        return "t" + table + "." + any(CONDITIONS.getOrDefault(tables.get(table), List.of()));
    }

    private int anyTable() {
        return random.nextInt(tables.size());
    }

    private <T> T any(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
