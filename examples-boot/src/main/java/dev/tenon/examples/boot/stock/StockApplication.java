package dev.tenon.examples.boot.stock;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Its settings are in {@code stock.properties}, because both services share one class path. */
@SpringBootApplication
public class StockApplication {
    public static void main(String[] arguments) {
        start(arguments);
    }

    public static ConfigurableApplicationContext start(String... arguments) {
        return new SpringApplicationBuilder(StockApplication.class)
                .properties("spring.config.name=stock")
                .run(arguments);
    }
}
