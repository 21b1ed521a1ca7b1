package dev.tenon.spring.internal.jdbc;

import dev.tenon.spring.internal.Application;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Wraps the data sources. */
@Configuration(proxyBeanMethods = false)
public class JdbcConfiguration {
    @Bean
    static DataSources tenonDataSources(ConfigurableApplicationContext context) {
        return new DataSources(new Application(context), context);
    }
}
