# Every setting is optional, and can be overridden as REACH_SECTION__KEY.
# timezone: Asia/Shanghai
# week_start: monday
# date_order: dmy
