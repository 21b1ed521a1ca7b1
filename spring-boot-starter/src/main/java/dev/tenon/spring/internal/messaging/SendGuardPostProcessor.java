package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.EarlyPostProcessor;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties.UnprotectedSend;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationContextAware;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

/** Puts a {@link SendGuard} on the beans of a library whose sends Tenon cannot cover. */
public abstract class SendGuardPostProcessor implements EarlyPostProcessor, ApplicationContextAware {
    @SuppressWarnings("NullAway.Init") // Spring calls setApplicationContext first.
    protected StarterContext starter;

    private final UnprotectedSend kind;
    private final String reason;

    /** @param reason whole sentences, for the refusal */
    protected SendGuardPostProcessor(UnprotectedSend kind, String reason) {
        this.kind = kind;
        this.reason = reason;
    }

    @Override
    public final void setApplicationContext(ApplicationContext context) {
        starter = new StarterContext((ConfigurableApplicationContext) context);
    }

    /** Returns the target itself if the application allows this kind of send. */
    protected final Object guard(Object target, Set<String> sends, Predicate<Object> leadsToSends) {
        SendRefusal refusal = new SendRefusal(starter, kind);
        Runnable check = () -> refusal.raiseInGlobalTransaction(reason);
        return refusal.isWaived() ? target : new SendGuard(check, sends, leadsToSends).guard(target);
    }

    /** The classes need not be on the class path. */
    protected static Predicate<Object> instanceOfAny(String... classNames) {
        ClassLoader loader = SendGuardPostProcessor.class.getClassLoader();
        List<Class<?>> present = Stream.of(classNames)
                .filter(name -> ClassUtils.isPresent(name, loader))
                .<Class<?>>map(name -> ClassUtils.resolveClassName(name, loader))
                .toList();
        return candidate -> present.stream().anyMatch(type -> type.isInstance(candidate));
    }
}
