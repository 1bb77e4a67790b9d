; The loop that calls a program's kernels, step after step, and the threads that help it.
; driver.py lays out these structures, and supplies @relax for the processor.

%Entry = type { ptr, ptr, i64 }            ; kernel, its buffers, whether threads share it
%Job = type { ptr, ptr, i64, i64, ptr, i64 } ; tables, each step's table, start, stop, pool, reached
%Line = type { i64, [15 x i64] }           ; a counter with cache lines to itself
%Pool = type {
  i64, ptr, i64, i64, i64, [11 x i64],     ; round, entry, step, last, threads
  %Line,                                   ; 6: parts finished
  %Line,                                   ; 7: whether a job is running
  [0 x %Line]                              ; 8: for each part, the last round that claimed it
}

; Returns the step that failed, or `stop`. A table ends with a null kernel.
define i64 @run(ptr %job) nounwind {
entry:
  %fields = load %Job, ptr %job
  %tables = extractvalue %Job %fields, 0
  %which = extractvalue %Job %fields, 1
  %start = extractvalue %Job %fields, 2
  %stop = extractvalue %Job %fields, 3
  %pool = extractvalue %Job %fields, 4
  %helped = icmp ne ptr %pool, null
  br label %each_step
each_step:
  %step = phi i64 [%start, %entry], [%next_step, %step_done]
  %next_step = add i64 %step, 1
  %is_last = icmp eq i64 %next_step, %stop
  %last = zext i1 %is_last to i64
  %kind_at = getelementptr i8, ptr %which, i64 %step
  %kind = load i8, ptr %kind_at
  %table_at = getelementptr ptr, ptr %tables, i8 %kind
  %table = load ptr, ptr %table_at
  br label %each_kernel
each_kernel:
  %at = phi ptr [%table, %each_step], [%next, %alone], [%next, %together]
  %next = getelementptr %Entry, ptr %at, i64 1
  %row = load %Entry, ptr %at
  %kernel = extractvalue %Entry %row, 0
  %buffers = extractvalue %Entry %row, 1
  %flag = extractvalue %Entry %row, 2
  %ended = icmp eq ptr %kernel, null
  br i1 %ended, label %step_done, label %choose
choose:
  %shared = icmp ne i64 %flag, 0
  %both = and i1 %shared, %helped
  br i1 %both, label %together, label %alone
together:
  call void @share(ptr %pool, ptr %at, i64 %step, i64 %last)
  br label %each_kernel
alone:
  %status = call i32 %kernel(ptr %buffers, i64 %step, i64 %last, i64 0, i64 1)
  %ok = icmp eq i32 %status, 1
  br i1 %ok, label %each_kernel, label %done
step_done:
  br i1 %is_last, label %done, label %each_step
done:
  %reached = phi i64 [%step, %alone], [%stop, %step_done]
  %reached_at = getelementptr %Job, ptr %job, i64 0, i32 5
  store i64 %reached, ptr %reached_at
  ret i64 %reached
}

; Announce a kernel, work on it too, and wait for the parts that others have claimed.
define internal void @share(ptr %pool, ptr %at, i64 %step, i64 %last) nounwind {
entry:
  %entry_at = getelementptr %Pool, ptr %pool, i64 0, i32 1
  %step_at = getelementptr %Pool, ptr %pool, i64 0, i32 2
  %last_at = getelementptr %Pool, ptr %pool, i64 0, i32 3
  %threads_at = getelementptr %Pool, ptr %pool, i64 0, i32 4
  %finished_at = getelementptr %Pool, ptr %pool, i64 0, i32 6
  %threads = load i64, ptr %threads_at
  %previous = load i64, ptr %pool
  %round = add i64 %previous, 1
  %goal = mul i64 %round, %threads
  store ptr %at, ptr %entry_at
  store i64 %step, ptr %step_at
  store i64 %last, ptr %last_at
  store atomic i64 %round, ptr %pool release, align 8
  call void @work(ptr %pool, i64 %round, i64 0)
  br label %wait
wait:
  %finished = load atomic i64, ptr %finished_at acquire, align 8
  %all = icmp eq i64 %finished, %goal
  br i1 %all, label %done, label %again
again:
  call void @relax()
  br label %wait
done:
  ret void
}

; Do each part that nobody has claimed, one's own first. So a thread that is asleep, or that has no
; core to run on, holds nothing up.
define internal void @work(ptr %pool, i64 %round, i64 %me) nounwind {
entry:
  %entry_at = getelementptr %Pool, ptr %pool, i64 0, i32 1
  %step_at = getelementptr %Pool, ptr %pool, i64 0, i32 2
  %last_at = getelementptr %Pool, ptr %pool, i64 0, i32 3
  %threads_at = getelementptr %Pool, ptr %pool, i64 0, i32 4
  %finished_at = getelementptr %Pool, ptr %pool, i64 0, i32 6
  %threads = load i64, ptr %threads_at
  br label %each_part
each_part:
  %part = phi i64 [%me, %entry], [%next, %part_done]
  %claim_at = getelementptr %Pool, ptr %pool, i64 0, i32 8, i64 %part
  %claimed = atomicrmw max ptr %claim_at, i64 %round acq_rel
  %mine = icmp slt i64 %claimed, %round
  br i1 %mine, label %do, label %part_done
do:
  %at = load ptr, ptr %entry_at
  %step = load i64, ptr %step_at
  %last = load i64, ptr %last_at
  %row = load %Entry, ptr %at
  %kernel = extractvalue %Entry %row, 0
  %buffers = extractvalue %Entry %row, 1
  %status = call i32 %kernel(ptr %buffers, i64 %step, i64 %last, i64 %part, i64 %threads)
  %before = atomicrmw add ptr %finished_at, i64 1 release
  br label %part_done
part_done:
  %following = add i64 %part, 1
  %wraps = icmp eq i64 %following, %threads
  %next = select i1 %wraps, i64 0, i64 %following
  %round_trip = icmp eq i64 %next, %me
  br i1 %round_trip, label %done, label %each_part
done:
  ret void
}

; A helper thread. It watches for kernels while a job runs and for a moment after, then returns.
define void @help(ptr %pool, i64 %me, i64 %patience) nounwind {
entry:
  %running_at = getelementptr %Pool, ptr %pool, i64 0, i32 7
  br label %watch
watch:
  %seen = phi i64 [0, %entry], [%round, %join], [%seen, %idle]
  %waited = phi i64 [0, %entry], [0, %join], [%longer, %idle]
  %round = load atomic i64, ptr %pool acquire, align 8
  %new = icmp ne i64 %round, %seen
  br i1 %new, label %join, label %idle
join:
  call void @work(ptr %pool, i64 %round, i64 %me)
  br label %watch
idle:
  call void @relax()
  %running = load atomic i64, ptr %running_at monotonic, align 8
  %resting = xor i64 %running, 1
  %longer = add i64 %waited, %resting
  %enough = icmp sgt i64 %longer, %patience
  br i1 %enough, label %done, label %watch
done:
  ret void
}
