tools:
  - tool: appointment.list
    description: List booked appointments by patient, doctor, status or date. 按患者、医生、状态或日期查询已有的预约。
    effect: read
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        doctor: {type: string, description: "The doctor's surname, without a title", minLength: 1, maxLength: 40}
        status: {type: string, description: Appointment status, enum: [scheduled, checked_in, completed, no_show]}
        date_from: {type: string, description: 'First appointment day, inclusive', format: date}
        date_to: {type: string, description: 'Last appointment day, inclusive', format: date}
      additionalProperties: false
    examples:
      - text: list appointments for patient P10422
        arguments: {patient_id: P10422}
      - text: Dr. Alvarez's appointments on 2026-02-03
        arguments: {doctor: Alvarez, date_from: "2026-02-03", date_to: "2026-02-03"}
      - text: completed visits from 2026-01-05 to 2026-01-09
        arguments: {status: completed, date_from: "2026-01-05", date_to: "2026-01-09"}
      - text: when is P55810 booked in with Dr Singh
        arguments: {patient_id: P55810, doctor: Singh}
      - text: 查询患者 P30917 的预约
        arguments: {patient_id: P30917}
      - text: 王医生已签到的预约
        arguments: {doctor: 王, status: checked_in}
  - tool: appointment.find_slots
    description: Find free appointment slots in a department. 查询科室的空闲号源。
    effect: read
    parameters:
      type: object
      properties:
        department: {type: string, description: Department, enum: [general_practice, cardiology, dermatology, pediatrics, physiotherapy]}
        day: {type: string, description: Day to look at; the earliest with a free slot if omitted, format: date}
        doctor: {type: string, description: "The doctor's surname, without a title", minLength: 1, maxLength: 40}
      required: [department]
      additionalProperties: false
    examples:
      - text: free slots in cardiology
        arguments: {department: cardiology}
      - text: dermatology availability on 2026-02-12
        arguments: {department: dermatology, day: "2026-02-12"}
      - text: does Dr. Meyer have an opening in pediatrics
        arguments: {department: pediatrics, doctor: Meyer}
      - text: earliest open time for physiotherapy
        arguments: {department: physiotherapy}
      - text: 查皮肤科的号源
        arguments: {department: dermatology}
      - text: 儿科 2026年2月6日还有号吗
        arguments: {department: pediatrics, day: "2026-02-06"}
  - tool: appointment.book
    description: Book a new appointment for a patient. 为患者新建预约（挂号）。
    effect: write
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        department: {type: string, description: Department, enum: [general_practice, cardiology, dermatology, pediatrics, physiotherapy]}
        starts_at: {type: string, description: When the appointment starts, format: date-time}
        duration_minutes: {type: integer, description: Length in minutes, minimum: 5, maximum: 180, default: 20}
        telehealth: {type: boolean, description: Hold it remotely, default: false}
        complaint: {type: string, description: What the patient is coming in for, maxLength: 200}
      required: [patient_id, department, starts_at]
      additionalProperties: false
    examples:
      - text: book P10422 into cardiology on 2026-02-10 at 09:30
        arguments: {patient_id: P10422, department: cardiology, starts_at: "2026-02-10T09:30:00+08:00"}
      - text: schedule a 40 minute physiotherapy appointment for P55810, 2026-02-11 2pm
        arguments: {patient_id: P55810, department: physiotherapy, starts_at: "2026-02-11T14:00:00+08:00", duration_minutes: 40}
      - text: new telehealth appointment, dermatology, patient P77031, 2026-03-02 11:00
        arguments: {patient_id: P77031, department: dermatology, starts_at: "2026-03-02T11:00:00+08:00", telehealth: true}
      - text: make a pediatrics appointment for P20488 on 2026-02-17 at 8am for "ear ache"
        arguments: {patient_id: P20488, department: pediatrics, starts_at: "2026-02-17T08:00:00+08:00", complaint: ear ache}
      - text: 给患者 P30917 预约 2026年2月9日上午10点的心内科
        arguments: {patient_id: P30917, department: cardiology, starts_at: "2026-02-09T10:00:00+08:00"}
      - text: P64205 挂全科，2026年3月4日下午3点，主诉“头晕”
        arguments: {patient_id: P64205, department: general_practice, starts_at: "2026-03-04T15:00:00+08:00", complaint: 头晕}
  - tool: appointment.reschedule
    description: Move an existing appointment to another time. 将已有预约改期。
    effect: idempotent
    parameters:
      type: object
      properties:
        appointment_id: {type: string, description: 'Appointment number, digits only', pattern: "^[0-9]{4,10}$"}
        new_start: {type: string, description: The new starting time, format: date-time}
        notify_patient: {type: boolean, description: Send the patient a text message, default: true}
      required: [appointment_id, new_start]
      additionalProperties: false
    examples:
      - text: reschedule appointment 50211 to 2026-02-18 10:00
        arguments: {appointment_id: "50211", new_start: "2026-02-18T10:00:00+08:00"}
      - text: move appointment 61877 to 2026-03-03 at 4:30pm
        arguments: {appointment_id: "61877", new_start: "2026-03-03T16:30:00+08:00"}
      - text: change appt 7093 to 2026-02-20 9am, don't text the patient
        arguments: {appointment_id: "7093", new_start: "2026-02-20T09:00:00+08:00", notify_patient: false}
      - text: 'postpone #48120 until 2026-03-16 13:15'
        arguments: {appointment_id: "48120", new_start: "2026-03-16T13:15:00+08:00"}
      - text: 把预约 33904 改到 2026年2月25日上午9点
        arguments: {appointment_id: "33904", new_start: "2026-02-25T09:00:00+08:00"}
      - text: 预约 82516 改期至 2026-03-09 14:00
        arguments: {appointment_id: "82516", new_start: "2026-03-09T14:00:00+08:00"}
  - tool: appointment.cancel
    description: Cancel an appointment. 取消预约（退号）。
    effect: write
    parameters:
      type: object
      properties:
        appointment_id: {type: string, description: 'Appointment number, digits only', pattern: "^[0-9]{4,10}$"}
        reason: {type: string, description: Why it is cancelled, enum: [patient_request, doctor_unavailable, booked_in_error, weather]}
        waive_fee: {type: boolean, description: Do not charge the cancellation fee, default: false}
      required: [appointment_id]
      additionalProperties: false
    examples:
      - text: cancel appointment 50211
        arguments: {appointment_id: "50211"}
      - text: cancel appt 61877, doctor unavailable
        arguments: {appointment_id: "61877", reason: doctor_unavailable}
      - text: call off appointment 7093 at the patient's request and waive the fee
        arguments: {appointment_id: "7093", reason: patient_request, waive_fee: true}
      - text: 'drop #48120, booked in error'
        arguments: {appointment_id: "48120", reason: booked_in_error}
      - text: 取消预约 33904
        arguments: {appointment_id: "33904"}
      - text: 医生停诊，预约 82516 退号
        arguments: {appointment_id: "82516", reason: doctor_unavailable}
  - tool: patient.transfer
    description: Transfer a patient's registration from one branch to another. 将患者档案从一个院区转到另一个院区。
    effect: write
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        from_branch: {type: string, description: Branch the patient leaves, enum: [riverside, hillcrest, downtown, lakeview]}
        to_branch: {type: string, description: Branch that takes the patient, enum: [riverside, hillcrest, downtown, lakeview]}
      required: [patient_id, from_branch, to_branch]
      additionalProperties: false
    examples:
      - text: transfer patient P10422 from riverside to downtown
        arguments: {patient_id: P10422, from_branch: riverside, to_branch: downtown}
      - text: move P55810's registration to lakeview from hillcrest
        arguments: {patient_id: P55810, from_branch: hillcrest, to_branch: lakeview}
      - text: branch transfer P77031 downtown to hillcrest
        arguments: {patient_id: P77031, from_branch: downtown, to_branch: hillcrest}
      - text: send the chart of P20488 from the lakeview branch to riverside
        arguments: {patient_id: P20488, from_branch: lakeview, to_branch: riverside}
      - text: 把患者 P30917 从滨江院区转到湖景院区
        arguments: {patient_id: P30917, from_branch: riverside, to_branch: lakeview}
      - text: P64205 的档案由市中心转至山顶院区
        arguments: {patient_id: P64205, from_branch: downtown, to_branch: hillcrest}
  - tool: prescription.create
    description: Write a new prescription. 开具新处方。
    effect: write
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        medication: {type: string, description: Name of the drug, minLength: 1, maxLength: 80}
        dosage:
          type: object
          description: How it is taken
          properties:
            amount_mg: {type: number, description: Milligrams in one dose, minimum: 0.01, maximum: 5000}
            times_per_day: {type: integer, description: Doses a day, minimum: 1, maximum: 6}
          additionalProperties: false
        course_days: {type: integer, description: Length of the course in days, minimum: 1, maximum: 365}
      required: [patient_id, medication]
      additionalProperties: false
    examples:
      - text: prescribe amoxicillin 500 mg 3 times a day for 7 days to P10422
        arguments: {patient_id: P10422, medication: amoxicillin, dosage: {amount_mg: 500, times_per_day: 3}, course_days: 7}
      - text: 'new prescription for P55810: atorvastatin 20mg once daily'
        arguments: {patient_id: P55810, medication: atorvastatin, dosage: {amount_mg: 20, times_per_day: 1}}
      - text: write P77031 a script for cetirizine
        arguments: {patient_id: P77031, medication: cetirizine}
      - text: put patient P20488 on omeprazole 40 mg for 28 days
        arguments: {patient_id: P20488, medication: omeprazole, dosage: {amount_mg: 40}, course_days: 28}
      - text: 给患者 P30917 开布洛芬，每次 200 毫克，每天 2 次
        arguments: {patient_id: P30917, medication: 布洛芬, dosage: {amount_mg: 200, times_per_day: 2}}
      - text: 为 P64205 开处方：氯雷他定，吃 5 天
        arguments: {patient_id: P64205, medication: 氯雷他定, course_days: 5}
  - tool: prescription.refill
    description: Authorize refills of an existing prescription. 为已有处方续方。
    effect: write
    parameters:
      type: object
      properties:
        rx_number: {type: string, description: Prescription number, pattern: "^RX-[0-9]{4,8}$"}
        refills: {type: integer, description: Number of refills, minimum: 1, maximum: 12, default: 1}
        home_delivery: {type: boolean, description: Deliver to the patient's home, default: false}
      required: [rx_number]
      additionalProperties: false
    examples:
      - text: refill RX-40417
        arguments: {rx_number: RX-40417}
      - text: authorize 3 refills on prescription RX-88102
        arguments: {rx_number: RX-88102, refills: 3}
      - text: renew RX-5930 with home delivery
        arguments: {rx_number: RX-5930, home_delivery: true}
      - text: repeat prescription RX-271650
        arguments: {rx_number: RX-271650}
      - text: 处方 RX-66018 续方
        arguments: {rx_number: RX-66018}
      - text: RX-19345 续 2 次，送药上门
        arguments: {rx_number: RX-19345, refills: 2, home_delivery: true}
  - tool: prescription.list
    description: List a patient's prescriptions. 查询患者的处方和用药。
    effect: read
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        status: {type: string, description: Prescription status, enum: [active, expired, discontinued]}
      required: [patient_id]
      additionalProperties: false
    examples:
      - text: prescriptions of patient P10422
        arguments: {patient_id: P10422}
      - text: active medications for P55810
        arguments: {patient_id: P55810, status: active}
      - text: what has P77031 been prescribed
        arguments: {patient_id: P77031}
      - text: show expired scripts for P20488
        arguments: {patient_id: P20488, status: expired}
      - text: 查患者 P30917 的处方
        arguments: {patient_id: P30917}
      - text: P64205 已停用的药
        arguments: {patient_id: P64205, status: discontinued}
  - tool: lab.order
    description: Order one or more lab tests for a patient. 为患者开化验单。
    effect: write
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        tests: {type: array, description: Tests to run, items: {type: string, enum: [cbc, lipid_panel, hba1c, thyroid, liver_function, urinalysis]}, minItems: 1, uniqueItems: true}
        urgent: {type: boolean, description: Run ahead of the queue, default: false}
      required: [patient_id, tests]
      additionalProperties: false
    examples:
      - text: order a cbc for P10422
        arguments: {patient_id: P10422, tests: [cbc]}
      - text: request lipid panel and hba1c for patient P55810
        arguments: {patient_id: P55810, tests: [lipid_panel, hba1c]}
      - text: urgent liver function test on P77031
        arguments: {patient_id: P77031, tests: [liver_function], urgent: true}
      - text: send P20488 for urinalysis
        arguments: {patient_id: P20488, tests: [urinalysis]}
      - text: 给患者 P30917 开血常规化验
        arguments: {patient_id: P30917, tests: [cbc]}
      - text: P64205 加急做甲功和血脂
        arguments: {patient_id: P64205, tests: [thyroid, lipid_panel], urgent: true}
  - tool: lab.results
    description: Show a patient's lab results. 查看患者的化验结果。
    effect: read
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        test: {type: string, description: Only this test, enum: [cbc, lipid_panel, hba1c, thyroid, liver_function, urinalysis]}
        abnormal_only: {type: boolean, description: Only values outside the reference range, default: false}
        collected_from: {type: string, description: 'First sample day, inclusive', format: date}
        collected_to: {type: string, description: 'Last sample day, inclusive', format: date}
      required: [patient_id]
      additionalProperties: false
    examples:
      - text: lab results for P10422
        arguments: {patient_id: P10422}
      - text: what was P55810's hba1c
        arguments: {patient_id: P55810, test: hba1c}
      - text: abnormal labs of patient P77031
        arguments: {patient_id: P77031, abnormal_only: true}
      - text: P20488 thyroid reports between 2026-01-01 and 2026-01-31
        arguments: {patient_id: P20488, test: thyroid, collected_from: "2026-01-01", collected_to: "2026-01-31"}
      - text: 查患者 P30917 的化验结果
        arguments: {patient_id: P30917}
      - text: P64205 的血常规报告
        arguments: {patient_id: P64205, test: cbc}
  - tool: billing.search_invoices
    description: Search invoices by patient, status, total or date. 按患者、状态、金额或日期查询账单。
    effect: read
    parameters:
      type: object
      properties:
        patient_id: {type: string, description: 'Patient number: P and five to eight digits', pattern: "^P[0-9]{5,8}$"}
        status: {type: string, description: Invoice status, enum: [open, paid, overdue, with_insurer]}
        min_total: {type: number, description: 'Smallest total, inclusive', minimum: 0}
        max_total: {type: number, description: 'Largest total, inclusive', minimum: 0}
        issued_from: {type: string, description: 'First issue date, inclusive', format: date}
        issued_to: {type: string, description: 'Last issue date, inclusive', format: date}
      additionalProperties: false
    examples:
      - text: invoices for patient P10422
        arguments: {patient_id: P10422}
      - text: overdue bills of at least 200
        arguments: {status: overdue, min_total: 200}
      - text: invoices between 50 and 150
        arguments: {min_total: 50, max_total: 150}
      - text: paid invoices issued from 2026-01-12 to 2026-01-16
        arguments: {status: paid, issued_from: "2026-01-12", issued_to: "2026-01-16"}
      - text: 查患者 P30917 的账单
        arguments: {patient_id: P30917}
      - text: 不超过 800 的逾期账单
        arguments: {status: overdue, max_total: 800}
  - tool: billing.record_payment
    description: Record a payment against an invoice, in the clinic's currency. 为账单登记收款。
    effect: write
    parameters:
      type: object
      properties:
        invoice_no: {type: string, description: 'Invoice number, digits only', pattern: "^[0-9]{6,10}$"}
        amount: {type: number, description: Amount received, minimum: 0.01, maximum: 100000}
        method: {type: string, description: How it was paid, enum: [cash, card, bank_transfer, mobile_wallet]}
        receipt_email: {type: string, description: Where to send the receipt, format: email}
      required: [invoice_no, amount]
      additionalProperties: false
    examples:
      - text: record a payment of 80 on invoice 700415
        arguments: {invoice_no: "700415", amount: 80}
      - text: invoice 712208 paid $45.50 in cash
        arguments: {invoice_no: "712208", amount: 45.5, method: cash}
      - text: post 300 by card to bill 690033, receipt to noor@example.com
        arguments: {invoice_no: "690033", amount: 300, method: card, receipt_email: noor@example.com}
      - text: 'apply a 120 bank transfer to invoice #655901'
        arguments: {invoice_no: "655901", amount: 120, method: bank_transfer}
      - text: 账单 731160 登记收款 260 元
        arguments: {invoice_no: "731160", amount: 260}
      - text: 账单 748025 收到现金 90
        arguments: {invoice_no: "748025", amount: 90, method: cash}
