package dev.tenon.spring.internal.tcc;

import dev.tenon.tcc.TccBranch;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/** Turns the annotations on. An application with none gets no resource and no tables. */
@Configuration(proxyBeanMethods = false)
@Import({TccActionRegistry.class, TccActionAdvisor.class})
class TccConfiguration {
    @Bean
    static TccBranch tenonTccBranch(TccActionRegistry actions) {
        return actions.currentBranch();
    }
}
