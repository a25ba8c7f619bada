package cli

var CompletionTimeout = &completionTimeout
